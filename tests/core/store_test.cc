// The store's contract on both of its implementations, and what is built on it.
#include <fstream>

#include "core/collection/catalog.h"
#include "core/store/ledger.h"
#include "core/store/memory_store.h"
#include "core/store/rocks_store.h"
#include "tests/core/rig.h"
#include "tests/harness/scratch_dir.h"

namespace knn::testing {
namespace {

using absl::StatusCode;
using ::testing::ElementsAre;
using ::testing::IsEmpty;

const Text kLine{"vector { dimensions: 1 }"};

class StoreTest : public ::testing::TestWithParam<std::string> {
 protected:
  std::unique_ptr<Catalog> OpenCatalog() { return Catalog::Open(store_.get(), {}, &observer_).value(); }

  ScratchDir scratch_;
  std::unique_ptr<Store> store_ = GetParam() == "memory" ? std::unique_ptr<Store>(std::make_unique<MemoryStore>())
                                                         : OpenRocksStore(scratch_.path() / "a/b").value();
  Observer observer_;
};

TEST_P(StoreTest, KeepsBatchesInOrderAcrossReopening) {
  Batch batch;
  for (const char* key : {"a", "b/1", "b/2", "b/3", "b/\xff", "c"}) batch.Put(key, key);
  Must(store_->Create("one", batch));
  batch = {};
  batch.DeleteRange("b/1", "b/3");
  batch.Put("b/2", "again");
  batch.Delete("a");
  Must(store_->Open("one").value()->Write(batch));

  std::unique_ptr<Database> database = store_->Open("one").value();
  std::vector<std::string> values;
  Must(database->Scan("b/", [&](std::string_view /*key*/, std::string_view value) {
    values.emplace_back(value);
    return absl::OkStatus();
  }));
  EXPECT_THAT(values, ElementsAre("again", "b/3", "b/\xff"));
  EXPECT_EQ(database->Get("a").value(), std::nullopt);
  EXPECT_EQ(database->Get("c").value(), "c");
  EXPECT_THAT(store_->List().value(), ElementsAre("one"));
  database.reset();
  Must(store_->Destroy("one"));
  EXPECT_THAT(store_->List().value(), IsEmpty());
}

TEST_P(StoreTest, RemembersARequestIdForADayAndThenForgetsIt) {
  Must(store_->Create("one", {}));
  Ledger ledger(store_->Open("one").value());
  const Ledger::Time late_evening = Ledger::Time(std::chrono::days(20'000)) - std::chrono::seconds(1);
  std::vector<Record> records(1);
  records[0].request_id = "r";
  Must(ledger.Commit(records, {}, late_evening));
  Must(ledger.Commit({}, {}, late_evening + std::chrono::hours(24)));
  EXPECT_TRUE(ledger.FindReceipt("r", late_evening + std::chrono::hours(24)).value());
  Must(ledger.Commit({}, {}, late_evening + std::chrono::hours(48)));
  EXPECT_FALSE(ledger.FindReceipt("r", late_evening).value());
}

TEST_P(StoreTest, ADroppedCollectionIsGoneAndItsNameStartsAfresh) {
  std::unique_ptr<Catalog> catalog = OpenCatalog();
  const std::shared_ptr<Collection> old = catalog->Create("v1.2", kLine).value();
  v1::UpsertPointsResponse response;
  Must(old->Upsert(UpsertOf({VectorPoint("a", {1})}), response));
  EXPECT_THAT(catalog->Create("v1.2", kLine).status(), HasError(StatusCode::kAlreadyExists, "v1.2"));
  Must(catalog->Drop("v1.2"));
  EXPECT_THAT(old->Upsert(UpsertOf({VectorPoint("b", {1})}), response), HasError(StatusCode::kNotFound, "was deleted"));
  EXPECT_THAT(old->Wait(), HasError(StatusCode::kNotFound, "was deleted"));
  Must(catalog->Create("v1.2", kLine).status());
  catalog.reset();
  EXPECT_EQ(OpenCatalog()->Find("v1.2").value()->snapshot()->count(), 0);
}

TEST_P(StoreTest, RefusesNamesThatCouldBePaths) {
  for (const std::string name : {"", "../up", "a/b", ".hidden", "-flag", "a b", "a@b", "猫"}) {
    EXPECT_THAT(OpenCatalog()->Create(name, kLine).status(), IsInvalid("is not valid")) << name;
  }
}

TEST_P(StoreTest, ACollectionThatCannotBeReadSaysWhyAndOthersServe) {
  Batch damaged = Ledger::FirstBatch("damaged", kLine);
  damaged.Put("p/id", "\xff\xff");
  Must(store_->Create("damaged@1", damaged));
  Batch newer;
  newer.Put("manifest", static_cast<store::v1::Manifest>(Text{"format_version: 2"}).SerializeAsString());
  Must(store_->Create("newer@1", newer));
  Must(store_->Create("sound@1", Ledger::FirstBatch("sound", kLine)));

  const std::unique_ptr<Catalog> catalog = OpenCatalog();
  EXPECT_THAT(catalog->Find("damaged").status(), HasError(StatusCode::kDataLoss, "the stored point \"id\" is damaged"));
  EXPECT_THAT(catalog->Find("newer").status(), HasError(StatusCode::kFailedPrecondition, "format version 2"));
  EXPECT_TRUE(catalog->Find("sound").ok());
  EXPECT_THAT(catalog->List("", 10)[0].failure(), ::testing::HasSubstr("damaged"));
  EXPECT_TRUE(catalog->Drop("damaged").ok());
}

INSTANTIATE_TEST_SUITE_P(All, StoreTest, ::testing::Values("memory", "rocksdb"),
                         [](const auto& info) { return info.param; });

TEST(RocksStoreTest, RemovesOnlyItsOwnLeftovers) {
  const ScratchDir scratch;
  std::filesystem::create_directories(scratch.path() / "half@1.rocksdb-partial/inner");
  const std::string other = scratch.Write("notes.txt", "mine");
  EXPECT_THAT(OpenRocksStore(scratch.path()).value()->List().value(), IsEmpty());
  EXPECT_FALSE(std::filesystem::exists(scratch.path() / "half@1.rocksdb-partial"));
  EXPECT_EQ(ReadFile(other), "mine");
}

class DamageTest : public ::testing::Test {
 protected:
  DamageTest() {
    Must(store_->Create("one", {}));
    database_ = store_->Open("one").value();
    for (const char* key : {"a", "b", "c"}) {
      Batch batch;
      batch.Put(key, std::string(1000, 'x'));
      Must(database_->Write(batch));
    }
  }

  void DamageLog(const std::string& name, size_t offset) {
    for (const auto& file : std::filesystem::directory_iterator(scratch_.path() / (name + ".rocksdb"))) {
      if (file.path().extension() == ".log" && file.file_size() > offset)
        std::fstream(file.path()).seekp(offset).put('y');
    }
  }

  ScratchDir scratch_;
  std::unique_ptr<Store> store_ = OpenRocksStore(scratch_.path()).value();
  std::unique_ptr<Database> database_;
};

TEST_F(DamageTest, ReportsDamageInTheMiddleOfTheLogAfterACrash) {
  std::filesystem::copy(scratch_.path() / "one.rocksdb", scratch_.path() / "crashed.rocksdb");
  DamageLog("crashed", 1500);
  EXPECT_THAT(store_->Open("crashed").status(), HasError(StatusCode::kDataLoss, "damaged"));
}

TEST_F(DamageTest, ACleanStopLeavesNothingOnlyInTheLog) {
  database_.reset();
  DamageLog("one", 5);  // The first record's length, which would make it look torn.
  EXPECT_EQ(store_->Open("one").value()->Get("c").value(), std::string(1000, 'x'));
}

}  // namespace
}  // namespace knn::testing
