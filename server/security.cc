#include "server/security.h"

#include <grpcpp/security/server_credentials.h>
#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/ssl.h>

#include <algorithm>
#include <fstream>
#include <sstream>
#include <system_error>
#include <vector>

#include "core/data/status.h"
#include "server/owned.h"

namespace knn {
namespace {

using TlsOptions = grpc::SslServerCredentialsOptions;

Owned<BIO, BIO_free> StreamOf(const std::string& pem) {
  return Owned<BIO, BIO_free>(BIO_new_mem_buf(pem.data(), static_cast<int>(pem.size())));
}

int NoPassphrase(char* /*buffer*/, int /*size*/, int /*writing*/, void* /*data*/) { return -1; }

// Empty if any is damaged.
std::vector<Owned<X509, X509_free>> CertificatesIn(const std::string& pem) {
  std::vector<Owned<X509, X509_free>> certificates;
  const auto stream = StreamOf(pem);
  while (X509* next = PEM_read_bio_X509_AUX(stream.get(), nullptr, NoPassphrase, nullptr)) {
    certificates.emplace_back(next);
  }
  if (ERR_GET_REASON(ERR_peek_last_error()) != PEM_R_NO_START_LINE) certificates.clear();
  ERR_clear_error();
  return certificates;
}

bool UseChain(SSL_CTX* context, const std::string& pem) {
  const auto chain = CertificatesIn(pem);
  return !chain.empty() && SSL_CTX_use_certificate(context, chain[0].get()) == 1 &&
         std::all_of(chain.begin() + 1, chain.end(),
                     [&](const auto& issuer) { return SSL_CTX_add1_chain_cert(context, issuer.get()) == 1; });
}

bool UseKey(SSL_CTX* context, const std::string& pem) {
  const Owned<EVP_PKEY, EVP_PKEY_free> key(
      PEM_read_bio_PrivateKey(StreamOf(pem).get(), nullptr, NoPassphrase, nullptr));
  return key != nullptr && SSL_CTX_use_PrivateKey(context, key.get()) == 1 && SSL_CTX_check_private_key(context) == 1;
}

// gRPC would say only that it cannot listen.
absl::Status CheckPem(const SecurityOptions& options, const TlsOptions& tls) {
  const Owned<SSL_CTX, SSL_CTX_free> context(SSL_CTX_new(TLS_server_method()));
  if (!UseChain(context.get(), tls.pem_key_cert_pairs[0].cert_chain)) {
    return Invalid("--tls-cert: {} holds no usable certificate in PEM", Quote(options.tls_cert));
  }
  if (!UseKey(context.get(), tls.pem_key_cert_pairs[0].private_key)) {
    return Invalid("--tls-key: {} is not that certificate's key, in PEM and without a passphrase",
                   Quote(options.tls_key));
  }
  if (!options.tls_client_ca.empty() && CertificatesIn(tls.pem_root_certs).empty()) {
    return Invalid("--tls-client-ca: {} holds no certificate in PEM", Quote(options.tls_client_ca));
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<std::string> ReadSecret(std::string_view flag, const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  file.peek();  // A folder opens, and fails only here.
  if (!file) {
    return Invalid("{} takes the path of a file, and cannot read the one given: {}", flag,
                   std::generic_category().message(errno));
  }
  std::ostringstream text;
  text << file.rdbuf();
  return std::move(text).str();
}

absl::StatusOr<ApiKeys> LoadApiKeys(const SecurityOptions& options) {
  if (options.api_keys.empty()) return ApiKeys();
  KNN_ASSIGN_OR_RETURN(const std::string text, ReadSecret("--api-keys", options.api_keys));
  absl::StatusOr<ApiKeys> keys = ApiKeys::Parse(text);
  return keys.ok() ? std::move(keys) : At("--api-keys " + Quote(options.api_keys), keys.status());
}

absl::StatusOr<std::shared_ptr<grpc::ServerCredentials>> LoadCredentials(const SecurityOptions& options) {
  if (options.tls_cert.empty() && options.tls_key.empty() && options.tls_client_ca.empty())
    return grpc::InsecureServerCredentials();
  if (options.tls_cert.empty() || options.tls_key.empty()) return Invalid("TLS needs both --tls-cert and --tls-key");
  TlsOptions tls(options.tls_client_ca.empty() ? GRPC_SSL_DONT_REQUEST_CLIENT_CERTIFICATE
                                               : GRPC_SSL_REQUEST_AND_REQUIRE_CLIENT_CERTIFICATE_AND_VERIFY);
  auto& own = tls.pem_key_cert_pairs.emplace_back();
  KNN_ASSIGN_OR_RETURN(own.cert_chain, ReadSecret("--tls-cert", options.tls_cert));
  KNN_ASSIGN_OR_RETURN(own.private_key, ReadSecret("--tls-key", options.tls_key));
  if (!options.tls_client_ca.empty()) {
    KNN_ASSIGN_OR_RETURN(tls.pem_root_certs, ReadSecret("--tls-client-ca", options.tls_client_ca));
  }
  KNN_RETURN_IF_ERROR(CheckPem(options, tls));
  return grpc::SslServerCredentials(tls);
}

}  // namespace knn
