// What a restart takes from the cache of indexes. The suites of each index check that it answers as it did.
#include "tests/core/rig.h"
#include "tests/support/random_points.h"

namespace knn::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::IsEmpty;
using ::testing::SizeIs;

class IndexCacheTest : public ::testing::Test {
 protected:
  IndexCacheTest() {
    rig_.Upsert(Draw(0, 400));
    rig_.Settle();
    rig_.Restart();
  }

  std::vector<v1::Point> Draw(size_t first, size_t count) {
    std::vector<v1::Point> points(count);
    for (v1::Point& point : points) point = RandomVector(std::to_string(first++), Shape::kGaussian, 4, random_);
    return points;
  }

  // Of each segment, with its deleted rows. A build would leave none of those.
  std::vector<size_t> Sizes() {
    std::vector<size_t> sizes;
    for (const SegmentView& view : rig_.collection().snapshot()->views()) sizes.push_back(view.segment().size());
    return sizes;
  }

  // Puts back what the cache held before the stop, as after a crash.
  void Restart(const std::string& name, const std::string& bytes) {
    const std::vector<v1::Point> points = rig_.Dump();
    rig_.Restart([&] {
      for (const std::string& other : cache_->List()) cache_->Remove(other);
      Must(cache_->Write(name, bytes));
    });
    const Oracle oracle(rig_.collection().snapshot()->schema().spec(), points);
    for (const v1::Point& query : Draw(0, 5)) ASSERT_TRUE(oracle.Confirms(query, 500, rig_.Search(query, 500)));
    const std::vector<v1::Point> after = rig_.Dump();
    EXPECT_TRUE(std::ranges::equal(points, after, {}, &v1::Point::DebugString, &v1::Point::DebugString));
  }

  Random random_{5};
  Rig rig_{Text{"vector { dimensions: 4 } index { kd_tree {} }"}, {.seal_rows = 20, .background = false}};
  const std::unique_ptr<Cache> cache_ = rig_.store().Open(rig_.store().List()->front()).value()->OpenCache();
};

TEST_F(IndexCacheTest, AnIndexOutlastsLaterWrites) {
  const std::string name = cache_->List().at(0);
  rig_.Delete({"0", "17", "99"});
  rig_.Upsert(Draw(395, 10));
  // A new label moves no point.
  v1::UpdatePointsResponse updated;
  Must(rig_.collection().Update(Text{"updates { id: '5' label: 'new' }"}, updated));
  Restart(name, cache_->Read(name));
  EXPECT_THAT(Sizes(), ElementsAre(400, 10));
  EXPECT_EQ(rig_.collection().snapshot()->tail_size(), 10);
  // The ids of rows that are gone can be used again.
  EXPECT_EQ(rig_.Upsert(Draw(0, 2)).replaced_count(), 1);
  EXPECT_EQ(rig_.Delete({"17", "18", "399"}), 2);
}

TEST_F(IndexCacheTest, EachSealedSegmentIsKeptUntilItIsReplaced) {
  const std::string first = cache_->List().at(0);
  rig_.Upsert(Draw(390, 30));
  rig_.collection().Maintain();
  rig_.Restart();
  EXPECT_THAT(Sizes(), ElementsAre(400, 30));
  EXPECT_EQ(rig_.collection().snapshot()->tail_size(), 0);
  const std::vector<std::string> both = cache_->List();
  EXPECT_THAT(both, ::testing::AllOf(SizeIs(2), ::testing::Contains(first)));
  rig_.Restart();
  EXPECT_EQ(cache_->List(), both);

  v1::DeletePointsResponse deleted;
  Must(rig_.collection().Delete(Text{"all: true"}, deleted));
  rig_.Restart();
  EXPECT_THAT(cache_->List(), IsEmpty());
}

TEST_F(IndexCacheTest, ADamagedEntryIsBuiltAgain) {
  const std::string whole = cache_->Read(cache_->List().at(0));
  rig_.Delete({"3"});
  for (size_t at = 0; at < whole.size(); at += 1 + at / 4) {
    std::string flipped = whole;
    flipped[at] ^= 1;
    for (const std::string& damaged : {flipped, whole.substr(0, at)}) {
      Restart("damaged", damaged);
      ASSERT_THAT(Sizes(), ElementsAre(399)) << at;
    }
  }
  rig_.Restart();
  EXPECT_THAT(cache_->List(), ElementsAre(::testing::Ne("damaged")));
  Restart("whole", whole);
  EXPECT_THAT(Sizes(), ElementsAre(400));
}

TEST_F(IndexCacheTest, AnEntryServesOnlyTheSettingsAndFitThatItWasBuiltUnder) {
  const std::string euclidean = cache_->Read(cache_->List().at(0));
  rig_.Delete({"3"});
  Must(rig_.TryAlter("default_k: 9"));
  Restart("old", euclidean);
  EXPECT_THAT(Sizes(), ElementsAre(400));
  Must(rig_.TryAlter("metric { manhattan {} }"));
  Restart("old", euclidean);
  EXPECT_THAT(Sizes(), ElementsAre(399));

  Must(rig_.TryAlter("scaling: SCALING_Z_SCORE"));
  rig_.Restart();
  const std::string fitted = cache_->Read(cache_->List().at(0));
  rig_.Delete({"4"});
  rig_.Settle();
  Restart("old", fitted);
  EXPECT_THAT(Sizes(), ElementsAre(398));
}

TEST_F(IndexCacheTest, AnEntryForMostlyOtherPointsIsNotUsed) {
  const std::string old = cache_->Read(cache_->List().at(0));
  rig_.Upsert(Draw(0, 201));
  Restart("old", old);
  EXPECT_THAT(Sizes(), ElementsAre(400));
}

}  // namespace
}  // namespace knn::testing
