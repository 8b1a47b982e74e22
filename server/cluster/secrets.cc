#include "server/cluster/secrets.h"

#include "absl/strings/ascii.h"
#include "absl/strings/strip.h"
#include "core/data/status.h"
#include "server/security.h"

namespace knn::cluster {

absl::StatusOr<Secrets> Secrets::Load(const Options& options) {
  if (options.key_file.empty())
    return Invalid("--cluster needs --cluster-key, a file with the key that the nodes share");
  KNN_ASSIGN_OR_RETURN(const std::string text, ReadSecret("--cluster-key", options.key_file));
  Secrets secrets;
  secrets.key = std::string(absl::StripAsciiWhitespace(absl::StripPrefix(text, "\xEF\xBB\xBF")));
  KNN_RETURN_IF_ERROR(secrets.Keys().status());
  if (options.tls_ca.empty() && options.tls_cert.empty() && options.tls_key.empty()) return secrets;
  if (options.tls_ca.empty() || options.tls_cert.empty() || options.tls_key.empty()) {
    return Invalid("TLS in a cluster needs all of --cluster-tls-ca, --cluster-tls-cert and --cluster-tls-key");
  }
  KNN_ASSIGN_OR_RETURN(secrets.ca, ReadSecret("--cluster-tls-ca", options.tls_ca));
  KNN_ASSIGN_OR_RETURN(secrets.certificate, ReadSecret("--cluster-tls-cert", options.tls_cert));
  KNN_ASSIGN_OR_RETURN(secrets.private_key, ReadSecret("--cluster-tls-key", options.tls_key));
  return secrets;
}

absl::StatusOr<ApiKeys> Secrets::Keys() const {
  absl::StatusOr<ApiKeys> keys = ApiKeys::Parse("read-write " + key);
  if (keys.ok() && key.find('\n') == std::string::npos) return keys;
  return Invalid("--cluster-key: the file must be one line of 16 to 256 visible ASCII characters");
}

}  // namespace knn::cluster
