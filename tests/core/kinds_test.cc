// Which features, metrics and indexes go together, and how bits, strings, sparse vectors and tokens are read and kept.
#include "core/features/spec.h"
#include "tests/core/rig.h"
#include "tests/support/random_points.h"

namespace knn::testing {
namespace {

using ::testing::ElementsAre;

absl::Status Resolve(const std::string& spec) { return ResolveSpec(Text{spec}).status(); }

std::string Show(const std::vector<v1::Point>& points) {
  std::string shown;
  for (const v1::Point& point : points) shown += point.ShortDebugString() + "\n";
  return shown;
}

TEST(KindsTest, EachKindHasItsOwnDefaultMetric) {
  EXPECT_TRUE(ResolveSpec(Text{"bits { length: 9 }"})->metric().has_hamming());
  EXPECT_TRUE(ResolveSpec(Text{"text { length: 9 }"})->metric().has_hamming());
  EXPECT_TRUE(ResolveSpec(Text{"sparse {}"})->metric().has_cosine());
  EXPECT_TRUE(ResolveSpec(Text{"tokens {}"})->metric().has_jaccard());
  EXPECT_EQ(ResolveSpec(Text{"table { columns { name: 'a' } } metric { dot {} }"})->scaling(), v1::SCALING_NONE);
}

TEST(KindsTest, RefusesAnIndexThatWouldGiveWrongAnswersAndNamesTheOthers) {
  for (const std::string tree : {"kd_tree", "ball_tree", "vp_tree"}) {
    EXPECT_THAT(Resolve("vector { dimensions: 2 } metric { dot {} } index { " + tree + " {} }"),
                IsInvalid("-tree cannot search vectors under dot; the indexes that can are auto, flat"));
    EXPECT_THAT(Resolve("tokens {} index { " + tree + " {} }"), IsInvalid("token sets under jaccard"));
  }
  EXPECT_THAT(Resolve("bits { length: 8 } index { kd_tree {} }"), IsInvalid("are auto, flat, ball-tree, vp-tree, lsh"));
}

TEST(KindsTest, RefusesSettingsThatDoNotSuitTheFeatures) {
  EXPECT_THAT(Resolve("text { length: 3 } metric { jaccard {} }"), IsInvalid("strings; their metrics are hamming"));
  EXPECT_THAT(Resolve("vector { dimensions: 3 } metric { hamming {} }"), IsInvalid("hamming does not suit vectors"));
  EXPECT_THAT(Resolve("sparse {} metric { manhattan {} }"), IsInvalid("cosine, dot, euclidean, jaccard"));
  EXPECT_THAT(Resolve("sparse {} scaling: SCALING_Z_SCORE"), IsInvalid("cannot be scaled"));
  EXPECT_THAT(Resolve("bits {}"), IsInvalid("length is 0"));
  EXPECT_THAT(Resolve("text { length: 65537 }"), IsInvalid("the limit is 65536"));
  EXPECT_THAT(Resolve("table { columns { name: 'a' weight: 2 } } metric { hamming {} }"), IsInvalid("must be 0 or 1"));
  EXPECT_THAT(Resolve("table { columns { name: 'a' levels: ['x', 'y', 'z'] } } metric { jaccard {} }"),
              IsInvalid("3 levels"));
  EXPECT_THAT(Resolve("sparse {} metric { dot {} } default_weighting { inverse {} }"), IsInvalid("must be uniform"));
}

TEST(KindsTest, RefusesMalformedFeaturesByTheirPlace) {
  const std::vector<std::array<std::string, 3>> cases = {
      {"bits { length: 3 }", "points { bits: '011' } points { bits: '0x1' }", "row 1, bit 1: expected 0 or 1"},
      {"bits { length: 3 }", "points { bits: '0110' }", "row 0 has 4 bits; the collection has 3"},
      {"bits { length: 3 }", "points { bits: '' }", "row 0 has 0 bits"},
      {"bits { length: 3 }", "features { bit_vectors { length: 3 packed: '\\340\\001' } }", "row 1 has a bit set past"},
      {"bits { length: 9 }", "features { bit_vectors { length: 9 packed: '\\0\\0\\0' } }", "row 1 has 1 bytes"},
      {"bits { length: 3 }", "points { text: 'abc' }", "row 0 is a string, but the collection holds bit vectors"},
      {"text { length: 2 }", "features { texts { values: ['é猫', 'abc'] } }", "row 1: \"abc\" has 3 characters"},
      {"text { length: 2 }", "points { id: 'a' }", "set its text"},
      {"text { length: 2 }", "features { id: 'a' }", "only a query"},
      {"sparse {}", "points { sparse { indices: [1, 2] values: 1 } }", "row 0 has 2 indices and 1 values"},
      {"sparse {}", "points { sparse { indices: [7, 2, 7] values: [1, 1, 0] } }", "row 0 has index 7 twice"},
      {"sparse {}", "points { sparse { indices: 4 values: nan } }", "row 0, index 4: the value is nan"},
      {"sparse { dimensions: 5 }", "features { sparse_vectors { counts: [0, 2] indices: [1, 5] values: [1, 1] } }",
       "row 1, entry 1: the index is 5; expected 0 to 4"},
      {"sparse {}", "features { sparse_vectors { counts: [4294967295, 2] indices: 1 values: 1 } }", "counts add up to"},
      {"tokens {}", "features { token_sets { counts: [1, 2] values: ['a', 'b', ''] } }",
       "row 1, entry 1: the token is empty"},
      {"table { columns { name: 'a' } } metric { jaccard {} }",
       "points { row { fields { key: 'a' value { number_value: 2 } } } }",
       "column \"a\": the value is 2; jaccard takes 0 or 1"}};
  for (const auto& [spec, request, words] : cases) {
    Rig rig(Text{spec});
    EXPECT_THAT(rig.TryUpsert(Text{request}).status(), IsInvalid(words));
    EXPECT_TRUE(rig.Dump().empty());
  }
}

TEST(KindsTest, KeepsEveryKindThroughMergesAndRestarts) {
  Random random(3);
  for (const char* features : {"bits { length: 13 }", "text { length: 4 }", "sparse {}", "tokens {}"}) {
    Rig rig(Text{features});
    std::vector<v1::Point> points;
    for (int i = 100; i < 200; ++i) {
      rig.Upsert({points.emplace_back(RandomDiscrete(std::to_string(i), Text{features}, Shape::kGaussian, random))});
    }
    EXPECT_EQ(Show(rig.Dump()), Show(points));
    rig.Restart();
    EXPECT_EQ(Show(rig.Dump()), Show(points));
  }
}

TEST(KindsTest, StoresPackedAndUnorderedFormsInOneForm) {
  const auto stored = [](const std::string& spec, const std::string& features) {
    Rig rig(Text{spec});
    rig.TryUpsert(Text{"points { id: 'a' } points { id: 'b' } features { " + features + " }"}).value();
    return Show(rig.Dump());
  };
  EXPECT_EQ(stored("bits { length: 9 }", "bit_vectors { length: 9 packed: '\\200\\0\\003\\200' }"),
            Show({Text{"id: 'a' bits: '100000000'"}, Text{"id: 'b' bits: '000000111'"}}));
  EXPECT_EQ(stored("sparse {}", "sparse_vectors { counts: [3, 0] indices: [4294967295, 5, 2] values: [1, 0, 3] }"),
            Show({Text{"id: 'a' sparse { indices: [2, 4294967295] values: [3, 1] }"}, Text{"id: 'b' sparse {}"}}));
  EXPECT_EQ(stored("tokens {}", "token_sets { counts: [0, 3] values: ['z', 'a', 'z'] }"),
            Show({Text{"id: 'a' tokens {}"}, Text{"id: 'b' tokens { values: ['a', 'z'] }"}}));
}

TEST(KindsTest, EmptySetsAndZeroVectorsHaveTheirStatedDistances) {
  const auto distances = [](const std::string& metric) {
    Rig rig(Text{"sparse {} metric { " + metric + " {} }"});
    rig.Upsert({Text{"id: 'full' sparse { indices: [1, 9] values: [3, 4] }"}, Text{"id: 'none' sparse {}"}});
    return rig.Search(Text{"sparse {}"}, 2);
  };
  EXPECT_THAT(distances("jaccard"), ElementsAre(Hit{"none", 0}, Hit{"full", 1}));
  EXPECT_THAT(distances("cosine"), ElementsAre(Hit{"full", 1}, Hit{"none", 1}));
  EXPECT_THAT(distances("euclidean"), ElementsAre(Hit{"none", 0}, Hit{"full", 5}));
  EXPECT_FALSE(std::signbit(distances("dot")[0].distance));
}

}  // namespace
}  // namespace knn::testing
