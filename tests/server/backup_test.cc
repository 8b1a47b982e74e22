// Backups through the real server, and streams that end badly.
#include <grpcpp/server_builder.h>

#include <atomic>
#include <thread>

#include "knn/v1/backup_service.grpc.pb.h"
#include "knn/v1/limits.h"
#include "tests/server/stub_fixture.h"
#include "tests/support/random_points.h"

namespace knn::testing {
namespace {

using absl::StatusCode;
using ::testing::HasSubstr;
using ::testing::Not;

absl::StatusOr<std::string> Backup(const client::Client& client, const std::string& name) {
  std::string bytes;
  const auto summary = client.BackupCollection(name, [&](std::string_view part) {
    bytes += part;
    return absl::OkStatus();
  });
  return summary.ok() ? absl::StatusOr<std::string>(bytes) : summary.status();
}

absl::StatusOr<v1::Collection> Restore(const client::Client& client, const std::string& name, std::string_view bytes) {
  return client.RestoreCollection(name, [&](std::span<char> buffer) {
    const size_t count = bytes.copy(buffer.data(), buffer.size());
    bytes.remove_prefix(count);
    return count;
  });
}

bool Eventually(const std::function<bool()>& holds) {
  for (int i = 0; i < 6000 && !holds(); ++i) std::this_thread::sleep_for(std::chrono::milliseconds(10));
  return holds();
}

class BackupTest : public StubFixture, public ::testing::Test {
 protected:
  // A restore, message by message.
  struct Upload {
    explicit Upload(const std::shared_ptr<grpc::Channel>& channel)
        : stream(v1::BackupService::Stub(channel).RestoreCollection(&context, &reply)) {}

    void Send(const std::string& name, const std::string& data, bool last = false) const {
      v1::RestoreCollectionRequest message;
      message.set_collection(name);
      message.set_data(data);
      message.set_last(last);
      stream->Write(message);
    }
    absl::Status Finish() const {
      stream->WritesDone();
      return ToStatus(stream->Finish());
    }

    grpc::ClientContext context;
    v1::RestoreCollectionResponse reply;
    std::unique_ptr<grpc::ClientWriter<v1::RestoreCollectionRequest>> stream;
  };

  // Fills "c" with about 4 KB a point.
  void Fill(size_t count) {
    Create(Text{"vector { dimensions: 1000 } index { flat {} }"});
    std::vector<v1::Point> points(count);
    for (size_t i = 0; i < count; ++i) points[i] = VectorPoint("", std::vector<float>(1000, static_cast<float>(i)));
    Upsert(points);
  }

  size_t FoldersOfCopy() const {
    return std::ranges::count_if(std::filesystem::directory_iterator(server_.data_dir()), [](const auto& entry) {
      return entry.path().filename().string().starts_with("copy@");
    });
  }

  void ExpectNoCopy() {
    EXPECT_TRUE(Eventually([&] { return FoldersOfCopy() == 0; }));
    EXPECT_EQ(client::Client({.address = server_.address()}).GetCollection("copy").status().code(),
              StatusCode::kNotFound);
    EXPECT_THAT(Scrape(), Not(HasSubstr("\"copy\"")));
  }

  bool Counts(const std::string& code, const std::string& collection, const std::string& method) const {
    const std::string series =
        "knn_rpc_requests_total{code=\"" + code + "\",collection=\"" + collection + "\",method=\"" + method + "\"} 1\n";
    return Eventually([&] { return Scrape().find(series) != std::string::npos; });
  }
};

// Each request adds rows under assigned ids, and replaces the first and the last id.
std::vector<v1::Point> NumberedWrite(int number) {
  Random random(number);
  std::vector<v1::Point> points = {RandomRow("!first", random), RandomRow("~last", random)};
  while (points.size() < 52) points.push_back(RandomRow("", random));
  for (v1::Point& point : points) point.set_label(std::to_string(number));
  return points;
}

TEST_F(BackupTest, OneTakenDuringWritesIsAPrefixOfThemWithTheSameAnswersOnAnotherServer) {
  Create(MixedTableSpec());
  std::atomic<int> written = 0;
  std::vector<std::pair<int, std::string>> backups;
  {
    const std::jthread writer([&](const std::stop_token& stop) {
      for (; !stop.stop_requested(); ++written) Upsert(NumberedWrite(written));
    });
    for (const int least : {5, 50, 100}) {
      ASSERT_TRUE(Eventually([&] { return written >= least; }));
      const int acknowledged = written;
      backups.emplace_back(acknowledged, Backup(client_, "c").value());
    }
  }

  // The original makes the same writes anew, and stops at each backup's.
  Must(client_.DeleteCollection("c"));
  Create(MixedTableSpec());
  const Knnd other;
  const client::Client there({.address = other.address()});
  int repeated = 0;
  for (const auto& [acknowledged, bytes] : backups) {
    const uint64_t count = Restore(there, "c", bytes).value().point_count();
    ASSERT_EQ(count % 50, 2);
    EXPECT_GE(count / 50, acknowledged);
    for (; std::cmp_less(repeated, count / 50); ++repeated) Upsert(NumberedWrite(repeated));
    Settle();
    Must(there.WaitCollection("c").status());
    Random random(0);
    for (int i = 0; i < 20; ++i) {
      const auto request = Ask<v1::SearchRequest>(RandomRow("", random), "k: 10");
      EXPECT_EQ(there.Search(request)->DebugString(), client_.Search(request)->DebugString());
    }
    EXPECT_TRUE(Backup(there, "c").value() == Backup(client_, "c").value());
    Must(there.DeleteCollection("c"));
  }
}

TEST_F(BackupTest, ASlowReaderHoldsUpNothingAndSeesNoLaterChange) {
  Fill(5000);
  const std::string before = Backup(client_, "c").value();
  const client::Client second({.address = server_.address()});
  std::string during;
  const auto summary = second.BackupCollection("c", [&](std::string_view part) {
    EXPECT_LE(part.size(), limits::kBackupPartBytes);
    if (during.empty()) {
      Upsert({VectorPoint("000000004999", std::vector<float>(1000, -1))});
      EXPECT_EQ(Search(VectorPoint("", std::vector<float>(1000, -1)), 1)[0].distance, 0);
      Must(client_.DeleteCollection("c"));
    }
    during += part;
    return absl::OkStatus();
  });
  EXPECT_EQ(summary.value().point_count(), 5000);
  EXPECT_TRUE(during == before);
}

TEST_F(BackupTest, IsCountedUnderTheCollectionAndOutlastsAKill) {
  Fill(600);
  Must(client_.SetAlias("live", "c"));
  const std::string bytes = Backup(client_, "live").value();
  EXPECT_EQ(Restore(client_, "copy", bytes).value().aliases_size(), 0);
  EXPECT_TRUE(Counts("OK", "c", "BackupCollection"));
  EXPECT_TRUE(Counts("OK", "copy", "RestoreCollection"));
  EXPECT_EQ(Restore(client_, "c", bytes).status().code(), StatusCode::kAlreadyExists);
  EXPECT_EQ(Backup(client_, "absent").status().code(), StatusCode::kNotFound);
  server_.Restart();
  EXPECT_EQ(client::Client({.address = server_.address()}).GetCollection("copy").value().point_count(), 600);
}

TEST_F(BackupTest, ARestoreThatEndsBadlyLeavesNothing) {
  Fill(600);
  const std::string bytes = Backup(client_, "c").value();
  EXPECT_THAT(Restore(client_, "copy", bytes.substr(0, bytes.size() - 1)).status(), IsInvalid("cut off"));
  EXPECT_TRUE(Counts("INVALID_ARGUMENT", "", "RestoreCollection"));
  const std::vector<std::pair<std::string, std::function<void(const Upload&)>>> endings = {
      {"no message marked last", [](const Upload&) {}},
      {"could not be parsed", [](const Upload& upload) { upload.Send("\xFF", "padding", true); }},
      {"but the first named", [](const Upload& upload) { upload.Send("other", "", true); }},
      {"follows the last", [](const Upload& upload) {
         upload.Send("", "", true);
         upload.Send("", "padding");
       }}};
  for (const auto& [words, end] : endings) {
    const Upload upload(channel_);
    upload.Send("copy", bytes);
    end(upload);
    EXPECT_THAT(upload.Finish(), IsInvalid(words));
    ExpectNoCopy();
  }
}

TEST_F(BackupTest, ARestoreLeavesNothingIfEitherSideDies) {
  Fill(600);
  const std::string bytes = Backup(client_, "c").value();
  for (const bool server_dies : {false, true}) {
    Upload upload(channel_);
    upload.Send("copy", bytes.substr(0, 2'000'000));
    ASSERT_TRUE(Eventually([&] { return FoldersOfCopy() == 1; }));
    EXPECT_EQ(client_.ListCollections()->size(), 1);
    if (server_dies) {
      server_.Restart();
    } else {
      upload.context.TryCancel();
    }
    EXPECT_NE(upload.Finish(), absl::OkStatus());
    ExpectNoCopy();
  }
}

TEST_F(BackupTest, ACallbacksErrorEndsTheCallOnBothSides) {
  Fill(5000);
  absl::Status full = absl::AbortedError("full");
  EXPECT_EQ(client_.BackupCollection("c", [&](std::string_view) { return full; }).status(), full);
  EXPECT_TRUE(Counts("CANCELLED", "c", "BackupCollection"));
  EXPECT_EQ(client_.RestoreCollection("copy", [&](std::span<char>) { return full; }).status(), full);
  ExpectNoCopy();
}

TEST_F(BackupTest, NeedsASeatAmongTheOpenStreams) {
  Fill(1);
  const std::string bytes = Backup(client_, "c").value();
  const v1::SearchRequest request = Text{"collection: 'c' query { id: '000000000000' }"};
  std::vector<client::SearchStream> streams;
  while (streams.size() < limits::kOpenStreams) {
    Must(streams.emplace_back(client_.OpenSearchStream()).Ask(request).status());
  }
  EXPECT_THAT(Backup(client_, "c").status(), HasError(StatusCode::kResourceExhausted, "256 streams"));
  EXPECT_THAT(Restore(client_, "copy", bytes).status(), HasError(StatusCode::kResourceExhausted, "256 streams"));
  streams.pop_back();
  EXPECT_EQ(Restore(client_, "copy", bytes).status(), absl::OkStatus());
}

// Sends the collection's name, read as text format, as its last message, and then reports success.
class CarelessServer final : public v1::BackupService::Service {
  grpc::Status BackupCollection(grpc::ServerContext* /*context*/, const v1::BackupCollectionRequest* request,
                                grpc::ServerWriter<v1::BackupCollectionResponse>* stream) override {
    stream->Write(Text{"data: 'abc'"});
    stream->Write(Text{request->collection()});
    return grpc::Status::OK;
  }
};

TEST(BackupClientTest, TakesOnlyAMatchingSummaryForTheEnd) {
  CarelessServer service;
  int port = 0;
  const auto server = grpc::ServerBuilder()
                          .AddListeningPort("127.0.0.1:0", grpc::InsecureServerCredentials(), &port)
                          .RegisterService(&service)
                          .BuildAndStart();
  const client::Client client({.address = "127.0.0.1:" + std::to_string(port)});
  EXPECT_EQ(Backup(client, "summary { byte_count: 3 }").value(), "abc");
  EXPECT_THAT(Backup(client, "summary { byte_count: 4 }").status(), HasError(StatusCode::kDataLoss, "after 3 bytes"));
  EXPECT_THAT(Backup(client, "data: 'd'").status(), HasError(StatusCode::kDataLoss, "after 4 bytes"));
}

}  // namespace
}  // namespace knn::testing
