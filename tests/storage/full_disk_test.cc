// A disk that refuses writes, and then takes them again.
#include "tests/storage/faulty_disk.h"
#include "tests/storage/folders.h"
#include "tests/storage/workload.h"

namespace knn::testing {
namespace {

using absl::StatusCode;
using Fault = FaultyDisk::Fault;

Request CreationOf(const std::string& name) {
  return As<v1::CreateCollectionRequest>("collection: '" + name +
                                         "' spec { vector { dimensions: 64 } default_k: 1 index { flat {} } }");
}

// A collection "c" with some points, and a model of the acknowledged requests.
class Scene {
 public:
  explicit Scene(uint32_t seed = 1) : disk(scratch.path(), seed) {
    Start();
    Must(Send(CreationOf("c")));
    Must(Send(UpsertOf("c", 0, 10, "old")));
  }

  void Start() {
    subject.reset();
    subject = CatalogIn(scratch.path() / "data", disk.settings()).value();
  }
  void Crash() {
    disk.DieAfter(0);
    subject.reset();
    disk.Revive();
  }
  void CutPowerAndStart() {
    Crash();
    disk.LosePower();
    Start();
  }
  absl::Status Send(const Request& request) {
    absl::Status status = subject->Send(request);
    if (status.ok()) Apply(request, facts);
    return status;
  }
  std::string Surprises() { return Differences(facts, subject->ReadAll().value()); }

  ScratchDir scratch;
  FaultyDisk disk;
  std::unique_ptr<Subject> subject;
  Facts facts;
};

class RefusalTest : public ::testing::TestWithParam<Fault>, public Scene {
 protected:
  static auto IsRefusal() {
    return GetParam() == Fault::kFull ? HasError(StatusCode::kResourceExhausted, "the disk is full")
                                      : HasError(StatusCode::kUnavailable, "storage failed");
  }

  const std::vector<Request> requests_ = {
      UpsertOf("c", 5, 10, "new"),
      As<v1::UpdatePointsRequest>("collection: 'c' updates { id: '0001' label: 'changed' }"),
      As<v1::DeletePointsRequest>("collection: 'c' ids: '0002'"),
      As<v1::UpdateCollectionRequest>("collection: 'c' default_k: 2 index { kd_tree {} }"),
      As<v1::SetAliasRequest>("collection: 'c' alias: 'a'"),
      CreationOf("other")};
};

TEST_P(RefusalTest, WritesFailReadsGoOnAndWritesResumeWithNoRestart) {
  disk.Plan(GetParam());
  for (const Request& request : requests_) EXPECT_THAT(Send(request), IsRefusal()) << request.index();
  EXPECT_EQ(Send(As<v1::WaitCollectionRequest>("collection: 'c'")), absl::OkStatus());
  EXPECT_EQ(Surprises(), "");
  disk.Plan(Fault::kNone);
  for (const Request& request : requests_) EXPECT_EQ(Send(request), absl::OkStatus()) << request.index();
  EXPECT_EQ(Surprises(), "");
  CutPowerAndStart();
  EXPECT_EQ(Surprises(), "");
}

TEST_P(RefusalTest, RefusedWritesDoNotPileUpFiles) {
  disk.Plan(GetParam());
  const auto files_after = [&](int tries) {
    for (int i = 0; i < tries; ++i) EXPECT_THAT(Send(requests_[0]), IsRefusal());
    return FilesIn(scratch.path()).size();
  };
  const size_t files = files_after(3);
  EXPECT_EQ(files_after(20), files);
}

INSTANTIATE_TEST_SUITE_P(All, RefusalTest, ::testing::Values(Fault::kFull, Fault::kWritesFail, Fault::kSyncsFail));

TEST(FullDiskTest, AServerStartsOnItServesReadsAndCanDeleteACollection) {
  Scene scene;
  Must(scene.Send(CreationOf("other")));
  scene.Crash();
  scene.disk.Plan(Fault::kFull);
  scene.Start();
  EXPECT_EQ(scene.Surprises(), "");
  EXPECT_PRED1(absl::IsResourceExhausted, scene.Send(UpsertOf("c", 10, 1, "new")));
  EXPECT_EQ(scene.Send(As<v1::DeleteCollectionRequest>("collection: 'other'")), absl::OkStatus());
  scene.disk.Plan(Fault::kNone);
  EXPECT_EQ(scene.Send(UpsertOf("c", 10, 1, "new")), absl::OkStatus());
  scene.CutPowerAndStart();
  EXPECT_EQ(scene.Surprises(), "");
}

// RocksDB writes that file past the simulated disk, and aborts if a real one is full.
TEST(FullDiskTest, RocksDbKeepsNoDiary) {
  const Scene scene;
  EXPECT_THAT(Named(Named(scene.scratch.path() / "data", "c@").at(0), "LOG"), ::testing::IsEmpty());
}

// The first try leaves its receipt in the log, where reads find it, but not on disk.
TEST(FailedSyncTest, ARetryIsNotAcknowledgedFromAnUnsyncedReceipt) {
  Scene scene;
  scene.disk.Plan(Fault::kSyncsFail);
  EXPECT_THAT(scene.Send(UpsertOf("c", 10, 1, "new")), HasError(StatusCode::kUnavailable, "may or may not be stored"));
  EXPECT_PRED1(absl::IsUnavailable, scene.Send(UpsertOf("c", 10, 1, "new")));
  scene.Crash();
  // Past the syncs of the data folder and its parent.
  scene.disk.Plan(Fault::kSyncsFail, 2);
  scene.Start();
  EXPECT_PRED1(absl::IsUnavailable, scene.Send(UpsertOf("c", 10, 1, "new")));
}

// Sends a request to a disk that breaks after some steps, and again once it works. Returns whether that was needed.
bool SendThroughABreak(Scene& scene, const Request& request, size_t steps) {
  scene.disk.DieAfter(steps);
  const bool has_failed = !scene.Send(request).ok();
  scene.disk.Revive();
  if (has_failed) Must(scene.Send(request));
  return has_failed;
}

TEST(FailedStepTest, ACreationThatFailsAtAnyStepLeavesNoSecondDatabase) {
  Scene scene;
  for (size_t steps = 0; SendThroughABreak(scene, CreationOf("other"), steps); ++steps) {
    ASSERT_EQ(Named(scene.scratch.path() / "data", "other@").size(), 1) << steps;
    Must(scene.Send(As<v1::DeleteCollectionRequest>("collection: 'other'")));
  }
  scene.CutPowerAndStart();
  EXPECT_EQ(scene.Surprises(), "");
}

// The last step of the first alias is the sync of its database's name.
TEST(FailedStepTest, ARetriedAliasOutlastsAPowerCut) {
  const Request request = As<v1::SetAliasRequest>("collection: 'c' alias: 'a'");
  Scene measured;
  const size_t start = measured.disk.steps();
  Must(measured.Send(request));
  for (uint32_t seed = 0; seed < 6; ++seed) {
    Scene scene(seed);
    ASSERT_TRUE(SendThroughABreak(scene, request, measured.disk.steps() - start - 1));
    scene.CutPowerAndStart();
    EXPECT_EQ(scene.Surprises(), "");
  }
}

}  // namespace
}  // namespace knn::testing
