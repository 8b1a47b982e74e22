// Which failures of the catalogue's calls reach the observer.
#include "tests/core/backup_rig.h"

namespace knn::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::IsEmpty;

// Fails at the step that it is told to.
class FailingStore final : public Store {
 public:
  enum class Step { kNone, kDraft, kWrite, kPublish, kOpen, kDestroy };

  void FailAt(Step step) {
    step_ = step;
    store_.set_fault(step == Step::kWrite ? MemoryStore::Fault::kFailAndDiscard : MemoryStore::Fault::kNone);
  }

  absl::StatusOr<std::vector<std::string>> List() override { return store_.List(); }
  absl::StatusOr<std::unique_ptr<Database>> Draft(const std::string& name) override {
    return step_ == Step::kDraft ? Failure() : store_.Draft(name);
  }
  absl::Status Publish(const std::string& name) override {
    return step_ == Step::kPublish ? Failure() : store_.Publish(name);
  }
  absl::StatusOr<std::unique_ptr<Database>> Open(const std::string& name) override {
    return step_ == Step::kOpen ? Failure() : store_.Open(name);
  }
  absl::Status Destroy(const std::string& name) override {
    return step_ == Step::kDestroy ? Failure() : store_.Destroy(name);
  }

 private:
  static absl::Status Failure() { return absl::UnavailableError("the disk is full"); }

  MemoryStore store_;
  Step step_ = Step::kNone;
};

class StorageWatchTest : public ::testing::Test, public Observer {
 protected:
  using Step = FailingStore::Step;

  StorageWatchTest() {
    Rig rig(spec_);
    rig.Upsert({VectorPoint("a", {1})});
    backup_ = BackupOf(rig.collection());
  }

  void OnError(const std::string& collection, const absl::Status& /*error*/) override { failed_.push_back(collection); }

  const v1::CollectionSpec spec_ = Text{"vector { dimensions: 1 }"};
  std::string backup_;
  std::vector<std::string> failed_;
  FailingStore store_;
  const std::unique_ptr<Catalog> catalog_ = Catalog::Open(&store_, {.background = false}, this).value();
};

TEST_F(StorageWatchTest, EachFailedStepOfACreateOrARestoreIsReportedOnce) {
  for (const Step step : {Step::kDraft, Step::kWrite, Step::kPublish, Step::kOpen}) {
    SCOPED_TRACE(static_cast<int>(step));
    store_.FailAt(step);
    EXPECT_TRUE(absl::IsUnavailable(catalog_->Create("created", spec_).status()));
    EXPECT_TRUE(absl::IsUnavailable(Restore(*catalog_, "restored", backup_)));
    EXPECT_THAT(std::exchange(failed_, {}), ElementsAre("created", "restored"));
  }
}

TEST_F(StorageWatchTest, AFailedDropIsReported) {
  Must(catalog_->Create("c", spec_).status());
  store_.FailAt(Step::kDestroy);
  EXPECT_TRUE(absl::IsUnavailable(catalog_->Drop("c")));
  EXPECT_THAT(failed_, ElementsAre("c"));
}

TEST_F(StorageWatchTest, ABadBackupSourceOrNameIsNotAFailureOfStorage) {
  EXPECT_THAT(Restore(*catalog_, "c", "id,x\n1,2\n"), IsInvalid("not a knn backup"));
  EXPECT_THAT(Restore(*catalog_, "c", backup_.substr(0, backup_.size() - 1)), IsInvalid("cut off"));
  const auto gone = []() -> absl::StatusOr<std::string_view> { return absl::UnavailableError("the client is gone"); };
  EXPECT_TRUE(absl::IsUnavailable(catalog_->Restore("c", gone).status()));
  Must(Restore(*catalog_, "c", backup_));
  EXPECT_TRUE(absl::IsAlreadyExists(Restore(*catalog_, "c", backup_)));
  EXPECT_THAT(failed_, IsEmpty());
}

}  // namespace
}  // namespace knn::testing
