// Several addresses and the write token, against stand-ins for the nodes of a cluster.
#include <gmock/gmock.h>
#include <grpcpp/server.h>
#include <grpcpp/server_builder.h>
#include <gtest/gtest.h>

#include <atomic>
#include <csignal>
#include <mutex>

#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "client/cpp/client.h"
#include "knn/v1/collection_service.grpc.pb.h"
#include "knn/v1/query_service.grpc.pb.h"
#include "tests/harness/knnd.h"

namespace knn::client {
namespace {

using ::testing::ElementsAre;
using ::testing::EndsWith;
using ::testing::HasSubstr;
using ::testing::StartsWith;

// SetAlias is its write, and answers with the alias as the token.
class FakeNode : public v1::CollectionService::Service, public v1::QueryService::Service {
 public:
  FakeNode() {
    int port = 0;
    server_ = grpc::ServerBuilder()
                  .AddListeningPort("127.0.0.1:0", grpc::InsecureServerCredentials(), &port)
                  .AddChannelArgument(GRPC_ARG_HTTP2_MAX_PING_STRIKES, 0)
                  .RegisterService(static_cast<v1::CollectionService::Service*>(this))
                  .RegisterService(static_cast<v1::QueryService::Service*>(this))
                  .BuildAndStart();
    address = absl::StrCat("127.0.0.1:", port);
  }

  void Stop() { server_->Shutdown(std::chrono::system_clock::now()); }

  // The token that each call came with.
  std::vector<std::string> tokens() const {
    const std::scoped_lock lock(mutex_);
    return tokens_;
  }

  std::string address;
  // It says `refusal` to so many calls, and then either serves or never answers.
  std::atomic<int> refusals = 0;
  std::atomic<grpc::StatusCode> refusal = grpc::UNAVAILABLE;
  std::atomic<bool> hangs = false;

 private:
  grpc::Status Admit(const grpc::ServerContext& context) {
    {
      const auto found = context.client_metadata().find("knn-token");
      const std::scoped_lock lock(mutex_);
      tokens_.emplace_back();
      if (found != context.client_metadata().end()) tokens_.back().assign(found->second.begin(), found->second.end());
    }
    if (refusals-- > 0) return {refusal, "no quorum"};
    while (hangs && !context.IsCancelled()) absl::SleepFor(absl::Milliseconds(5));
    return hangs ? grpc::Status(grpc::DEADLINE_EXCEEDED, "") : grpc::Status::OK;
  }

  grpc::Status SetAlias(grpc::ServerContext* context, const v1::SetAliasRequest* request,
                        v1::SetAliasResponse* /*reply*/) override {
    context->AddTrailingMetadata("knn-token", request->alias());
    return Admit(*context);
  }

  grpc::Status SearchStream(
      grpc::ServerContext* context,
      grpc::ServerReaderWriter<v1::SearchStreamResponse, v1::SearchStreamRequest>* stream) override {
    grpc::Status status = Admit(*context);
    for (v1::SearchStreamRequest request; status.ok() && stream->Read(&request);) stream->Write({});
    return status;
  }

  mutable std::mutex mutex_;
  std::vector<std::string> tokens_;
  std::unique_ptr<grpc::Server> server_;
};

class FailoverTest : public ::testing::Test {
 protected:
  std::string Both() const { return first_.address + ", " + second_.address; }

  FakeNode first_;
  FakeNode second_;
};

TEST_F(FailoverTest, CallsStayWithANodeUntilItFailsAndCarryTheToken) {
  const Client client({.address = Both(), .retry_for = absl::ZeroDuration()});
  EXPECT_TRUE(client.SetAlias("a=5,b=2", "c").ok());
  EXPECT_TRUE(client.SetAlias("a=4,b=10", "c").ok());
  first_.refusals = 1;
  EXPECT_TRUE(client.SetAlias("a=6", "c").ok());
  EXPECT_TRUE(client.SetAlias("a=6", "c").ok());
  second_.Stop();
  EXPECT_TRUE(client.SetAlias("a=6", "c").ok());
  EXPECT_THAT(first_.tokens(), ElementsAre("", "a=5,b=2", "a=5,b=10", "b=10,a=6"));
  EXPECT_THAT(second_.tokens(), ElementsAre("b=10,a=6", "b=10,a=6"));
}

TEST_F(FailoverTest, WhatANodeSaidOutranksADeadlineOrARefusedConnection) {
  first_.refusals = 1;
  first_.hangs = true;
  const Client hasty({.address = first_.address, .timeout = absl::Milliseconds(500)});
  EXPECT_EQ(hasty.SetAlias("a=1", "c"), absl::UnavailableError("no quorum"));
  EXPECT_TRUE(absl::IsDeadlineExceeded(hasty.SetAlias("a=1", "c")));

  first_.refusals = 1;
  second_.Stop();
  const Client client({.address = Both(), .retry_for = absl::ZeroDuration()});
  EXPECT_EQ(client.SetAlias("a=1", "c"), absl::UnavailableError("no quorum"));
  first_.Stop();
  EXPECT_THAT(std::string(client.SetAlias("a=1", "c").message()), StartsWith("cannot reach knnd at " + Both()));
}

TEST_F(FailoverTest, ACallThatANodeCancelsGoesToTheNext) {
  first_.refusals = 1;
  first_.refusal = grpc::CANCELLED;
  EXPECT_TRUE(Client({.address = Both()}).SetAlias("a=1", "c").ok());
}

TEST_F(FailoverTest, SeveralNodesAreTriedForLongerByDefault) {
  first_.refusals = second_.refusals = 9;
  EXPECT_TRUE(Client({.address = Both()}).SetAlias("a=1", "c").ok());
  first_.refusals = 9;
  EXPECT_TRUE(absl::IsUnavailable(Client({.address = first_.address}).SetAlias("a=1", "c")));
}

TEST_F(FailoverTest, AQueryStreamReopensAfterAWriteAndOnAnotherNode) {
  const Client client({.address = Both()});
  SearchStream stream = client.OpenSearchStream();
  EXPECT_TRUE(stream.Ask({}).ok());
  EXPECT_TRUE(stream.Ask({}).ok());
  EXPECT_TRUE(client.SetAlias("a=1", "c").ok());
  EXPECT_TRUE(stream.Ask({}).ok());
  first_.Stop();
  EXPECT_TRUE(stream.Ask({}).ok());
  EXPECT_THAT(first_.tokens(), ElementsAre("", "", "a=1"));
  EXPECT_THAT(second_.tokens(), ElementsAre("a=1"));
}

TEST_F(FailoverTest, ASilentServerIsLeftButAnIdleStreamIsKept) {
  SearchStream idle = Client({.address = Both()}).OpenSearchStream();
  ASSERT_TRUE(idle.Ask({}).ok());
  absl::SleepFor(absl::Seconds(6));
  EXPECT_TRUE(idle.Ask({}).ok());
  EXPECT_THAT(first_.tokens(), ElementsAre(""));
  EXPECT_THAT(second_.tokens(), ElementsAre());

  const knn::testing::Knnd silent;
  const Client client({.address = silent.address() + "," + second_.address, .timeout = absl::Seconds(30)});
  ASSERT_TRUE(client.ListCollections().ok());
  kill(silent.pid(), SIGSTOP);
  EXPECT_TRUE(client.SetAlias("a=1", "c").ok());
  EXPECT_THAT(second_.tokens(), ElementsAre(""));
}

TEST_F(FailoverTest, ATransferStartsOnAServerThatAnswers) {
  const knn::testing::Knnd server;
  first_.Stop();
  const Client client({.address = first_.address + "," + server.address()});
  EXPECT_TRUE(absl::IsNotFound(client.BackupCollection("absent", nullptr).status()));
  EXPECT_EQ(client.Token(), "");
}

TEST(WriteTokenTest, KeepsTheMostRecentlyRaisedKeys) {
  const Client client;
  for (int key = 0; key < 300; ++key) ASSERT_TRUE(client.AddToken(absl::StrCat("k", key, "=1")).ok());
  ASSERT_TRUE(client.AddToken("k0=18446744073709551615,k1=1,new=1").ok());
  EXPECT_THAT(client.Token(), StartsWith("k2=1,"));
  EXPECT_THAT(client.Token(), EndsWith(",k299=1,k0=18446744073709551615,new=1"));
}

TEST(WriteTokenTest, AMalformedTokenOrAddressIsRefused) {
  const Client client({.address = "127.0.0.1:1,"});
  for (const char* token : {"a", "a=", "=1", "a=1,", "a=-1", "a=1\n", "a b=1", "a=1,b=18446744073709551616"}) {
    EXPECT_TRUE(absl::IsInvalidArgument(client.AddToken(token))) << token;
  }
  EXPECT_EQ(client.Token(), "");
  EXPECT_THAT(std::string(client.ListCollections().status().message()), HasSubstr("with commas between them"));
}

}  // namespace
}  // namespace knn::client
