// API keys, TLS and client certificates, through the real server.
#include <google/protobuf/descriptor.h>
#include <google/protobuf/empty.pb.h>
#include <grpcpp/create_channel.h>
#include <grpcpp/impl/codegen/client_unary_call.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <regex>

#include "tests/harness/certificates.h"
#include "tests/server/stub_fixture.h"

namespace knn::testing {
namespace {

using absl::StatusCode;
using ::testing::AllOf;
using ::testing::AnyOf;
using ::testing::HasSubstr;
using ::testing::Not;

const std::string kReader = "reader-0123456789";
const std::string kWriter = "writer-0123456789";

std::vector<const google::protobuf::MethodDescriptor*> EveryMethod() {
  // The linker keeps a file's descriptors only if something uses them.
  v1::GetClusterRequest::descriptor();
  std::vector<const google::protobuf::MethodDescriptor*> methods;
  for (const auto& entry : std::filesystem::directory_iterator(KNN_PROTO_DIR "/knn/v1")) {
    if (entry.path().extension() != ".proto") continue;
    const auto* file = google::protobuf::DescriptorPool::generated_pool()->FindFileByName(
        "knn/v1/" + entry.path().filename().string());
    if (file == nullptr) throw std::logic_error(entry.path().string() + " is not linked in");
    for (int s = 0; s < file->service_count(); ++s) {
      for (int m = 0; m < file->service(s)->method_count(); ++m) methods.push_back(file->service(s)->method(m));
    }
  }
  return methods;
}

// One empty message, which also serves for a stream.
StatusCode CallEmpty(grpc::Channel& channel, const std::string& path, const std::string& authorization) {
  grpc::ClientContext context;
  if (!authorization.empty()) context.AddMetadata("authorization", authorization);
  google::protobuf::Empty reply;
  const grpc::internal::RpcMethod method(path.c_str(), grpc::internal::RpcMethod::NORMAL_RPC);
  return ToStatus(grpc::internal::BlockingUnaryCall(&channel, method, &context, google::protobuf::Empty(), &reply))
      .code();
}

class SecurityTest : public ::testing::Test {
 protected:
  std::string Refusal(std::vector<std::string> flags,
                      const std::map<std::string, std::string>& environment = {}) const {
    flags.insert(flags.begin(),
                 {Knnd::Program(), "--data-dir", files_.path() / "data", "--metrics-listen", "127.0.0.1:0"});
    const Outcome outcome = RunProgram({flags, environment});
    EXPECT_NE(outcome.exit_code, 0);
    return outcome.err;
  }

  static absl::Status List(const Knnd& server, std::optional<client::Tls> tls, const std::string& key = "") {
    return client::Client(
               {.address = server.address(), .retry_for = absl::ZeroDuration(), .api_key = key, .tls = std::move(tls)})
        .ListCollections()
        .status();
  }

  ScratchDir files_;
  const std::string keys_ =
      files_.Write("keys", "\xEF\xBB\xBF# Ours\r\n\r\nread-only  " + kReader + "\r\n read-write\t" + kWriter);
};

TEST_F(SecurityTest, EveryMethodButHealthChecksItsKey) {
  const Knnd server({"--api-keys", keys_, "--log-level", "debug"});
  const std::shared_ptr<grpc::Channel> channel = ConnectTo(server.address());
  ASSERT_GE(EveryMethod().size(), 30);
  for (const google::protobuf::MethodDescriptor* method : EveryMethod()) {
    const std::string path = "/" + method->service()->full_name() + "/" + method->name();
    SCOPED_TRACE(path);
    for (const std::string& wrong :
         std::vector<std::string>{"", "Bearer ", kWriter, "Bearer " + kWriter + "0", "Bearer " + kWriter.substr(1)}) {
      EXPECT_EQ(CallEmpty(*channel, path, wrong), StatusCode::kUnauthenticated);
    }
    const StatusCode allowed = CallEmpty(*channel, path, "bearer " + kWriter);
    EXPECT_THAT(allowed, AnyOf(StatusCode::kOk, StatusCode::kInvalidArgument, StatusCode::kNotFound,
                               StatusCode::kFailedPrecondition));
    const bool reads = std::regex_search(
        method->name(), std::regex("^(Get|List|Wait|Search|Classify|Regress|Backup|Evaluate|Tune|Diagnose|Map)"));
    EXPECT_EQ(CallEmpty(*channel, path, "Bearer " + kReader), reads ? allowed : StatusCode::kPermissionDenied);
  }
  EXPECT_EQ(CallEmpty(*channel, "/grpc.health.v1.Health/Check", ""), StatusCode::kOk);
  EXPECT_THAT(server.log(), HasSubstr("UNAUTHENTICATED"));
  EXPECT_THAT(server.log(), Not(HasSubstr("-0123456789")));
}

TEST_F(SecurityTest, TheClientSendsItsKeyOnCallsAndStreams) {
  const Knnd server({"--api-keys", keys_});
  const client::Client writer({.address = server.address(), .api_key = kWriter});
  const client::Client reader({.address = server.address(), .api_key = kReader});
  Must(writer.CreateCollection("c", Text{"text { length: 1 }"}).status());
  Must(writer.UpsertPoints(Text{"collection: 'c' points { id: 'a' text: 'x' }"}).status());
  EXPECT_THAT(reader.DeleteAllPoints("c").status(), HasError(StatusCode::kPermissionDenied, "read-only"));
  EXPECT_EQ(reader.OpenSearchStream().Ask(Text{"collection: 'c' query { text: 'x' }"})->neighbors(0).id(), "a");
  const client::Client sloppy({.address = server.address(), .api_key = kReader + "\n"});
  EXPECT_THAT(sloppy.GetCollection("c").status(), IsInvalid("visible ASCII"));
  EXPECT_THAT(sloppy.OpenSearchStream().Ask(Text{"collection: 'c' query { text: 'x' }"}).status(),
              IsInvalid("visible ASCII"));
}

TEST_F(SecurityTest, RefusesAKeyFileThatIsNotRightWithoutShowingIt) {
  const std::string twice = "read-only " + kWriter + "\nread-write " + kWriter;
  for (const auto& [text, words] :
       std::vector<std::pair<std::string, std::string>>{{"# none\n", "no key"},
                                                        {"\n" + kWriter, "line 2: expected read-only or read-write"},
                                                        {"read-write short", "16 to 256"},
                                                        {twice, "given twice"}}) {
    EXPECT_THAT(Refusal({"--api-keys", files_.Write("bad", text)}), AllOf(HasSubstr(words), Not(HasSubstr(kWriter))));
  }
  EXPECT_THAT(Refusal({"--api-keys", files_.path() / "absent"}), HasSubstr("No such file"));
  EXPECT_THAT(Refusal({"--api-keys", ""}), HasSubstr("empty"));
}

TEST_F(SecurityTest, TlsServesOnlyClientsThatTrustItAndUseIt) {
  const Authority ours;
  const Certificate own = ours.Issue("server");
  const Knnd server({"--tls-cert", own.certificate, "--tls-key", own.key});
  EXPECT_EQ(List(server, client::Tls{.ca = ReadFile(ours.path())}), absl::OkStatus());
  EXPECT_THAT(List(server, std::nullopt), HasError(StatusCode::kUnavailable, "TLS"));
  EXPECT_THAT(List(server, client::Tls{.ca = ReadFile(Authority().path())}), HasError(StatusCode::kUnavailable, "TLS"));
  EXPECT_THAT(List(server, client::Tls{.ca = "not PEM"}), IsInvalid("PEM"));
  EXPECT_THAT(Refusal({"--tls-cert", own.certificate}), HasSubstr("both --tls-cert and --tls-key"));
  EXPECT_THAT(Refusal({"--tls-cert", own.certificate, "--tls-key", ours.Issue("other").key}),
              HasSubstr("not that certificate's key"));
  EXPECT_THAT(Refusal({"--tls-cert", keys_, "--tls-key", own.key}), HasSubstr("no usable certificate"));
  // TLS alone lets anyone in.
  EXPECT_THAT(Refusal({"--tls-cert", own.certificate, "--tls-key", own.key, "--listen", "0.0.0.0:0"}),
              HasSubstr("--allow-anonymous"));
}

TEST_F(SecurityTest, ClientCertificatesMustComeFromItsAuthorityAndDoNotReplaceKeys) {
  const Authority ours;
  const Authority theirs;
  const Certificate own = ours.Issue("server");
  const Knnd server(
      {"--tls-cert", own.certificate, "--tls-key", own.key, "--tls-client-ca", ours.path(), "--api-keys", keys_});
  const auto as = [&](const Certificate& caller) {
    return client::Tls{
        .ca = ReadFile(ours.path()), .certificate = ReadFile(caller.certificate), .key = ReadFile(caller.key)};
  };
  EXPECT_EQ(List(server, as(ours.Issue("caller")), kReader), absl::OkStatus());
  EXPECT_EQ(List(server, as(ours.Issue("caller"))).code(), StatusCode::kUnauthenticated);
  EXPECT_EQ(List(server, as(theirs.Issue("caller")), kReader).code(), StatusCode::kUnavailable);
  EXPECT_EQ(List(server, client::Tls{.ca = ReadFile(ours.path())}, kReader).code(), StatusCode::kUnavailable);
}

TEST_F(SecurityTest, EachSettingIsAlsoAVariableAndAFlagWins) {
  EXPECT_THAT(Refusal({}, {{"KNND_LISTEN", "0.0.0.0:0"}, {"KNND_ALLOW_ANONYMOUS", "false"}}),
              HasSubstr("--allow-anonymous"));
  EXPECT_THAT(Refusal({"--listen", "flag"}, {{"KNND_LISTEN", "variable"}}), HasSubstr("flag"));
  EXPECT_THAT(Refusal({}, {{"KNND_API_KEYS", files_.path() / "absent"}}), HasSubstr("No such file"));
  EXPECT_THAT(Refusal({}, {{"KNND_API_KEYS", ""}}), HasSubstr("KNND_API_KEYS is empty"));
  EXPECT_THAT(Refusal({}, {{"KNND_THREADS", "0"}}), HasSubstr("--threads"));
}

TEST_F(SecurityTest, NeverShowsASecretThatWasGivenForAPath) {
  const Authority ours;
  const Certificate own = ours.Issue("server");
  const auto hides_it = Not(HasSubstr(kWriter));
  for (const auto& [name, flag] : std::map<std::string, std::string>{{"KNND_API_KEYS", "--api-keys"},
                                                                     {"KNND_TLS_CERT", "--tls-cert"},
                                                                     {"KNND_TLS_KEY", "--tls-key"},
                                                                     {"KNND_TLS_CLIENT_CA", "--tls-client-ca"}}) {
    std::map<std::string, std::string> variables = {{"KNND_TLS_CERT", own.certificate}, {"KNND_TLS_KEY", own.key}};
    variables[name] = kWriter;
    EXPECT_THAT(Refusal({}, variables),
                AllOf(HasSubstr(flag + " takes the path of a file"), HasSubstr("No such file"), hides_it));
  }
  EXPECT_THAT(Refusal({"--api-keys", files_.path()}), HasSubstr("Is a directory"));
  EXPECT_THAT(Refusal({"--api-key", kWriter}), AllOf(HasSubstr("--api-keys takes the path of a file"), hides_it));
  EXPECT_THAT(Refusal({"--api-key=" + kWriter}), AllOf(HasSubstr("no flag --api-key;"), hides_it));
  EXPECT_THAT(Refusal({"--api-keys", "read-write", kWriter}), AllOf(HasSubstr("belongs to no flag"), hides_it));
}

TEST_F(SecurityTest, RefusesAMisnamedVariableButNotThoseOfAPlatform) {
  // The address is refused later on, so no server is left running if a variable passes.
  const auto refusal = [&](const std::string& name) { return Refusal({"--listen", "nowhere"}, {{name, kWriter}}); };
  EXPECT_THAT(refusal("KNND_API_KEY"), AllOf(HasSubstr("use KNND_API_KEYS"), Not(HasSubstr(kWriter))));
  EXPECT_THAT(refusal("KNND_API_KEY_FILE"), HasSubstr("use KNND_API_KEYS"));
  EXPECT_THAT(refusal("KNND_TLS_CA"), HasSubstr("use KNND_TLS_CLIENT_CA"));
  EXPECT_THAT(refusal("KNND_PORT"), HasSubstr("nowhere"));
  EXPECT_THAT(refusal("KNND_TLS_SERVICE_HOST"), HasSubstr("nowhere"));
}

// As a shell's <(cat FILE) does.
std::string PipeWith(const std::string& bytes) {
  std::array<int, 2> ends{};
  EXPECT_EQ(pipe(ends.data()), 0);
  EXPECT_EQ(write(ends[1], bytes.data(), bytes.size()), bytes.size());
  close(ends[1]);
  return "/dev/fd/" + std::to_string(ends[0]);
}

TEST_F(SecurityTest, ReadsEachFileOnceSoThatItCanBeAPipe) {
  const Authority ours;
  const Certificate own = ours.Issue("server");
  const client::Tls tls{
      .ca = ReadFile(ours.path()), .certificate = ReadFile(own.certificate), .key = ReadFile(own.key)};
  const Knnd server({"--tls-cert", PipeWith(tls.certificate + tls.ca), "--tls-key", PipeWith(tls.key),
                     "--tls-client-ca", PipeWith(tls.ca), "--api-keys", PipeWith(ReadFile(keys_))});
  EXPECT_EQ(List(server, tls, kReader), absl::OkStatus());

  EXPECT_THAT(Refusal({"--tls-cert", PipeWith(tls.certificate + tls.ca.substr(0, 100)), "--tls-key", own.key}),
              HasSubstr("no usable certificate"));
  EXPECT_THAT(Refusal({"--tls-cert", own.certificate, "--tls-key", own.key, "--tls-client-ca", PipeWith(tls.key)}),
              HasSubstr("holds no certificate"));
}

TEST_F(SecurityTest, OnlyItsUserCanReadWhatItStores) {
  namespace fs = std::filesystem;
  const mode_t before = umask(0);
  const Knnd server;
  umask(before);
  Must(client::Client({.address = server.address()}).CreateCollection("c", Text{"tokens {}"}).status());
  size_t count = 0;
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(server.data_dir())) {
    EXPECT_EQ(entry.status().permissions() & ~fs::perms::owner_all, fs::perms::none) << entry.path();
    ++count;
  }
  EXPECT_GT(count, 1);
}

}  // namespace
}  // namespace knn::testing
