// Records that can be parsed, and whose checksums are right, but which no request could have stored.
#include "core/collection/stored_collection.h"

#include "core/collection/repair.h"
#include "tests/core/rig.h"
#include "tests/harness/scratch_dir.h"

namespace knn::testing {
namespace {

using absl::StatusCode;

const std::string kVectors = "vector { dimensions: 1 }";
const std::string kTable = "table { columns { name: 'x' } columns { name: 'grade' levels: ['low', 'high'] } }";
const std::string kLong = "'" + std::string(257, 'a') + "'";

template <typename Message>
std::string Encoded(const std::string& text) {
  const Message message = Text{text};
  return message.SerializeAsString();
}

// Reads a collection that has had one write, and that record.
absl::StatusOr<StoredCollection> ReadWith(const std::string& spec, const std::string& key, const std::string& value,
                                          const std::string& progress = "sequence: 1") {
  Batch batch = Ledger::FirstBatch("c", Text{spec});
  batch.Put("progress", Encoded<store::v1::Progress>(progress));
  batch.Put(key, value);
  MemoryStore store;
  Must(store.Create("c", batch));
  Ledger ledger(store.Open("c").value());
  return ReadStored(ledger);
}

auto IsDamaged(const std::string& words) { return HasError(StatusCode::kDataLoss, words); }

TEST(StoredCollectionTest, RefusesAPointThatNoRequestCouldHaveStored) {
  struct Case {
    std::string spec;
    std::string sound;
    std::vector<std::string> unsound;
  };
  const std::vector<Case> cases = {
      {kVectors,
       "vector: 1 weight: 0 targets: -1e150",
       {"vector: nan", "vector: inf", "vector: 1 weight: -1", "vector: 1 weight: nan", "vector: 1 targets: nan",
        "vector: 1 label: " + kLong, "vector: 1 attributes: 'a'", R"(vector: 1 attributes: '\n\3\n\1a')"}},
      {kTable,
       "numbers: [nan, 1]",
       {"numbers: [1e151, 1]", "numbers: [0, 2]", "numbers: [0, -1]", "numbers: [0, 0.5]"}},
      {"table { columns { name: 'x' type: COLUMN_TYPE_NOMINAL } }", "categories: ''", {"categories: " + kLong}},
      {"bits { length: 7 }", R"(bits: '\376')", {R"(bits: '\1')"}},
      {"sparse { dimensions: 3 }",
       "indices: [0, 2] vector: [1, 1]",
       {"indices: [2, 0] vector: [1, 1]", "indices: 3 vector: 1", "indices: 0 vector: 0"}},
      {"tokens {}", "tokens: ['a', 'b']", {"tokens: ['a', 'a']", "tokens: ''"}}};
  for (const auto& [spec, sound, unsound] : cases) {
    EXPECT_EQ(ReadWith(spec, "p/a", Encoded<store::v1::StoredPoint>(sound)).status(), absl::OkStatus()) << sound;
    for (const std::string& point : unsound) {
      EXPECT_THAT(ReadWith(spec, "p/a", Encoded<store::v1::StoredPoint>(point)).status(), IsDamaged("point \"a\""))
          << point;
    }
  }
}

TEST(StoredCollectionTest, RefusesAnIdThatIsNotTextAndNamesItInText) {
  const std::string point = Encoded<store::v1::StoredPoint>("vector: 1");
  EXPECT_THAT(ReadWith(kVectors, "p/a\xff", point).status(), IsDamaged(R"(point "a\377")"));
  EXPECT_THAT(ReadWith(kVectors, "p/", point).status(), IsDamaged("point \"\""));
  EXPECT_TRUE(ReadWith(kVectors, "p/" + std::string(256, 'a'), point).ok());
  EXPECT_THAT(ReadWith(kVectors, "p/" + std::string(257, 'a'), point).status(), IsDamaged("point"));
}

TEST(StoredCollectionTest, RefusesAnUnsoundSpecOrCounter) {
  EXPECT_THAT(ReadWith("vector { dimensions: 0 }", "fit", "").status(), IsDamaged("spec is damaged: dimensions is 0"));
  EXPECT_THAT(ReadWith(kVectors, "progress", Encoded<store::v1::Progress>("next_id: 1000000000000")).status(),
              IsDamaged("next id"));
}

TEST(StoredCollectionTest, LeavesOutAnUnsoundFitUnlessItIsFrozen) {
  const auto read = [](const std::string& fit) {
    return ReadWith(kTable, "fit", Encoded<v1::Fit>("version: 1 " + fit));
  };
  EXPECT_EQ(read("features { width: 1 } features { width: 1 }").value().contents.fit.features_size(), 2);
  EXPECT_EQ(read("features { width: 1 } features { width: 0 }").value().contents.fit.ByteSizeLong(), 0);
  EXPECT_THAT(read("features { width: 1 } features { width: 0 } frozen: true").status(), IsDamaged("fit"));
  EXPECT_THAT(read("features { width: 1 } features { width: 1 } projection {}").status(), IsDamaged("fit"));
}

TEST(StoredCollectionTest, RefusesANumberThatTheMetricCannotTake) {
  const std::string point = Encoded<store::v1::StoredPoint>("numbers: [2, 1]");
  EXPECT_THAT(ReadWith(kTable + "metric { jaccard {} }", "p/a", point).status(), IsDamaged("jaccard takes 0 or 1"));
}

TEST(StoredCollectionTest, KeepsAReplicasFitThoughItIsAheadOfTheWrites) {
  const std::string fit = Encoded<v1::Fit>("version: 9 features { width: 1 } features { width: 1 }");
  EXPECT_EQ(ReadWith(kTable, "fit", fit).value().contents.fit.version(), 0);
  EXPECT_EQ(ReadWith(kTable, "fit", fit, "sequence: 1 place { position: 1 }").value().contents.fit.version(), 9);
}

TEST(StoredCollectionTest, ARepairMendsAllThatAStartRefuses) {
  Batch batch = Ledger::FirstBatch("c", Text{kTable});
  batch.Put("progress", Encoded<store::v1::Progress>("sequence: 1 next_id: 1000000000000"));
  batch.Put("fit", Encoded<v1::Fit>("version: 1 frozen: true"));
  batch.Put("p/" + std::string(256, 'a'), Encoded<store::v1::StoredPoint>("numbers: [0, 1]"));
  batch.Put("p/b", Encoded<store::v1::StoredPoint>("numbers: [0, 2]"));
  const ScratchDir scratch;
  const std::unique_ptr<RocksStore> store = OpenRocksStore(scratch.path()).value();
  Must(store->Create("c@1", batch));
  EXPECT_THAT(Examine(*store, "c@1"), IsDamaged("point"));
  Repairs told;
  Must(Repair(*store, "c@1", [&](const Repairs& repairs) { told = repairs; }).status());
  EXPECT_EQ(told.point_count, 1);
  EXPECT_THAT(told.losses, ::testing::ElementsAre("the point \"b\"", ::testing::StartsWith("the fit"),
                                                  ::testing::StartsWith("the counters")));
  EXPECT_EQ(Examine(*store, "c@1"), absl::OkStatus());
}

TEST(StoredCollectionTest, AssignsNoIdThatItCouldNotReadBack) {
  Rig rig(Text{kVectors});
  const auto last = rig.catalog().Create("last", Seed{.spec = Text{kVectors}, .fit = {}, .next_id = 999'999'999'998});
  v1::UpsertPointsResponse response;
  Must(last.value()->Upsert(UpsertOf({VectorPoint("", {1})}), response));
  EXPECT_EQ(response.assigned_ids(0), "999999999998");
  EXPECT_THAT((*last)->Upsert(UpsertOf({VectorPoint("", {1})}), response),
              HasError(StatusCode::kFailedPrecondition, "run out of ids"));
  EXPECT_TRUE((*last)->Upsert(UpsertOf({VectorPoint("own", {1})}), response).ok());
}

// With no neighbour at all the lists have no memory, which UBSan sees if it is copied from.
TEST(NeighborListsTest, ShortensListsThatAreAllEmpty) {
  NeighborLists lists{.neighbors = {}, .starts = {0, 0, 0}};
  lists.Shorten(std::vector<uint32_t>{0, 0});
  EXPECT_THAT(lists.starts, ::testing::ElementsAre(0, 0, 0));
}

}  // namespace
}  // namespace knn::testing
