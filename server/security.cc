#include "server/security.h"

#include <grpcpp/security/server_credentials.h>
#include <openssl/ssl.h>

#include <fstream>
#include <sstream>
#include <system_error>

#include "core/data/status.h"

namespace knn {
namespace {

absl::StatusOr<std::string> Read(std::string_view flag, const std::string& path) {
  const std::ifstream file(path, std::ios::binary);
  if (!file) return Invalid("{}: cannot read {}: {}", flag, Quote(path), std::generic_category().message(errno));
  std::ostringstream text;
  text << file.rdbuf();
  return std::move(text).str();
}

// gRPC would say only that it cannot listen.
absl::Status CheckPem(const SecurityOptions& options) {
  const std::unique_ptr<SSL_CTX, void (*)(SSL_CTX*)> context(SSL_CTX_new(TLS_server_method()), SSL_CTX_free);
  SSL_CTX_set_default_passwd_cb(context.get(), [](char*, int, int, void*) { return 0; });
  if (SSL_CTX_use_certificate_chain_file(context.get(), options.tls_cert.c_str()) != 1) {
    return Invalid("--tls-cert: {} holds no usable certificate in PEM", Quote(options.tls_cert));
  }
  if (SSL_CTX_use_PrivateKey_file(context.get(), options.tls_key.c_str(), SSL_FILETYPE_PEM) != 1 ||
      SSL_CTX_check_private_key(context.get()) != 1) {
    return Invalid("--tls-key: {} is not that certificate's key, in PEM and without a passphrase",
                   Quote(options.tls_key));
  }
  if (!options.tls_client_ca.empty() &&
      SSL_CTX_load_verify_locations(context.get(), options.tls_client_ca.c_str(), nullptr) != 1) {
    return Invalid("--tls-client-ca: {} holds no certificate in PEM", Quote(options.tls_client_ca));
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<ApiKeys> LoadApiKeys(const SecurityOptions& options) {
  if (options.api_keys.empty()) return ApiKeys();
  KNN_ASSIGN_OR_RETURN(const std::string text, Read("--api-keys", options.api_keys));
  absl::StatusOr<ApiKeys> keys = ApiKeys::Parse(text);
  return keys.ok() ? std::move(keys) : At("--api-keys " + Quote(options.api_keys), keys.status());
}

absl::StatusOr<std::shared_ptr<grpc::ServerCredentials>> LoadCredentials(const SecurityOptions& options) {
  if (options.tls_cert.empty() && options.tls_key.empty() && options.tls_client_ca.empty())
    return grpc::InsecureServerCredentials();
  if (options.tls_cert.empty() || options.tls_key.empty()) return Invalid("TLS needs both --tls-cert and --tls-key");
  grpc::SslServerCredentialsOptions tls(options.tls_client_ca.empty()
                                            ? GRPC_SSL_DONT_REQUEST_CLIENT_CERTIFICATE
                                            : GRPC_SSL_REQUEST_AND_REQUIRE_CLIENT_CERTIFICATE_AND_VERIFY);
  auto& own = tls.pem_key_cert_pairs.emplace_back();
  KNN_ASSIGN_OR_RETURN(own.cert_chain, Read("--tls-cert", options.tls_cert));
  KNN_ASSIGN_OR_RETURN(own.private_key, Read("--tls-key", options.tls_key));
  if (!options.tls_client_ca.empty()) {
    KNN_ASSIGN_OR_RETURN(tls.pem_root_certs, Read("--tls-client-ca", options.tls_client_ca));
  }
  KNN_RETURN_IF_ERROR(CheckPem(options));
  return grpc::SslServerCredentials(tls);
}

}  // namespace knn
