// Reaching a server that has keys and TLS.
#include "tests/client/cli.h"
#include "tests/harness/certificates.h"

namespace knn::testing {
namespace {

using ::testing::AllOf;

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

class CliKeyTest : public ::testing::Test {
 protected:
  Outcome Try(Words words, std::map<std::string, std::string> variables = {}) const {
    words.insert(words.begin(), KNN_PATH);
    variables.emplace("KNN_SERVER", server_.address());
    return RunProgram({words, variables});
  }

  const std::string key_ = "0123456789abcdef";
  const ScratchDir files_;
  const Knnd server_{{"--api-keys", files_.Write("keys", "read-write " + key_)}};
};

TEST_F(CliKeyTest, RefusesAnEmptyVariable) {
  for (const std::string name :
       {"KNN_TLS", "KNN_TLS_CA", "KNN_TLS_CERT", "KNN_TLS_KEY", "KNN_API_KEY", "KNN_API_KEY_FILE", "KNN_TIMEOUT"}) {
    const Outcome outcome = Try({"list", "--api-key-file", files_.Write("key", key_)}, {{name, ""}});
    EXPECT_EQ(outcome.exit_code, 1);
    EXPECT_THAT(outcome.err, Says(name + " is empty"));
  }
  EXPECT_THAT(Try({"list", "--server", server_.address()}, {{"KNN_SERVER", ""}}).err, Says("KNN_SERVER is empty"));
}

TEST_F(CliKeyTest, TheKeyInAVariableWinsOverTheFileInOne) {
  const std::string right = files_.Write("right", key_);
  EXPECT_EQ(Try({"list"}, {{"KNN_API_KEY_FILE", right}}).exit_code, 0);
  EXPECT_EQ(Try({"list"}, {{"KNN_API_KEY", key_}, {"KNN_API_KEY_FILE", files_.Write("wrong", "x")}}).exit_code, 0);
  EXPECT_THAT(Try({"list"}, {{"KNN_API_KEY", "x"}, {"KNN_API_KEY_FILE", right}}).err, Says("not one of"));
}

TEST_F(CliKeyTest, NeverShowsASecretThatWasGivenForAPath) {
  const auto hides_it = ::testing::Not(Says(key_));
  for (const std::string flag : {"--api-key-file", "--tls-ca", "--tls-cert", "--tls-key"}) {
    EXPECT_THAT(Try({"list", flag, key_}).err, AllOf(Says(flag, "path of a file", "No such file"), hides_it));
  }
  for (const std::string name : {"KNN_API_KEY_FILE", "KNN_TLS_CA", "KNN_TLS_CERT", "KNN_TLS_KEY"}) {
    EXPECT_THAT(Try({"list"}, {{name, key_}}).err, AllOf(Says(name, "path of a file", "No such file"), hides_it));
  }
  for (const Words& words : {Words{"list", "--api-key", key_}, Words{"--api-key", key_, "list"},
                             Words{"list", "--api-key=" + key_}, Words{"describe", "--api-key", key_, "c"}}) {
    const Outcome outcome = Try(words);
    EXPECT_EQ(outcome.exit_code, 2);
    EXPECT_THAT(outcome.err, AllOf(Says("no flag --api-key;", "--api-key-file takes"), hides_it));
  }
  EXPECT_THAT(Try({"list", "--token", key_}).err, AllOf(Says("no flag --token"), hides_it));
}

}  // namespace
}  // namespace knn::testing
