// Reaching a server that has keys and TLS.
#include "tests/client/cli.h"
#include "tests/harness/certificates.h"

namespace knn::testing {
namespace {

TEST(CliSecurityTest, TakesKeysAndCertificatesFromFlagsOrVariables) {
  const ScratchDir files;
  const Authority authority;
  const Certificate own = authority.Issue("server");
  const Certificate caller = authority.Issue("caller");
  const Knnd server({"--api-keys", files.Write("keys", "read-write 0123456789abcdef"), "--tls-cert", own.certificate,
                     "--tls-key", own.key, "--tls-client-ca", authority.path()});
  const auto list = [&](Words flags, const std::map<std::string, std::string>& variables) {
    flags.insert(flags.begin(), {KNN_PATH, "list", "--server", server.address()});
    return RunProgram({flags, variables});
  };
  const Words tls = {"--tls-ca", authority.path(), "--tls-cert", caller.certificate, "--tls-key", caller.key};
  EXPECT_EQ(list(tls, {{"KNN_API_KEY", "0123456789abcdef"}}).exit_code, 0);
  EXPECT_EQ(list({"--api-key-file", files.Write("key", "0123456789abcdef\r\n")}, {{"KNN_API_KEY", "wrong"},
                                                                                  {"KNN_TLS_CA", authority.path()},
                                                                                  {"KNN_TLS_CERT", caller.certificate},
                                                                                  {"KNN_TLS_KEY", caller.key}})
                .exit_code,
            0);
  EXPECT_THAT(list(tls, {}).err, Says("needs an API key"));
  EXPECT_THAT(list({"--tls-cert", caller.certificate}, {}).err, Says("both --tls-cert and --tls-key"));
  EXPECT_THAT(list({"--tls"}, {}).err, ::testing::MatchesRegex("knn: cannot reach knnd[^\n]*TLS[^\n]*\n"));
  EXPECT_THAT(list({}, {{"KNN_TLS", "maybe"}}).err, Says("true or false"));
}

}  // namespace
}  // namespace knn::testing
