// Ids, retries, refusals and failures of the write path.
#include <future>
#include <thread>

#include "core/features/spec.h"
#include "tests/core/rig.h"
#include "tests/support/random_points.h"

namespace knn::testing {
namespace {

using absl::StatusCode;
using ::testing::ElementsAre;

const Text kLine{"vector { dimensions: 1 }"};

TEST(WriteTest, TheLastUseOfAnIdWins) {
  Rig rig(kLine);
  EXPECT_EQ(rig.Upsert({VectorPoint("b", {1}), VectorPoint("a", {2}), VectorPoint("b", {3})}).inserted_count(), 2);
  EXPECT_THAT(rig.Search(VectorPoint("", {0}), 5), ElementsAre(Hit{"a", 2}, Hit{"b", 3}));
}

TEST(WriteTest, AssignedIdsCountUpAndNeverCollide) {
  Rig rig(kLine);
  const v1::Point unnamed = VectorPoint("", {0});
  EXPECT_THAT(rig.Upsert({unnamed, VectorPoint("000000000003", {0})}).assigned_ids(), ElementsAre("000000000000"));
  EXPECT_THAT(rig.Upsert({unnamed, VectorPoint("000000000002", {0}), unnamed}).assigned_ids(),
              ElementsAre("000000000004", "000000000005"));
  rig.Delete({"000000000005"});
  rig.Restart();
  EXPECT_THAT(rig.Upsert({unnamed}).assigned_ids(), ElementsAre("000000000006"));
  EXPECT_EQ(rig.Dump().size(), 5);
}

TEST(WriteTest, ARetryChangesNothingEvenAfterARestart) {
  Rig rig(kLine);
  const std::vector<v1::Point> batch = {VectorPoint("", {1}), VectorPoint("named", {2})};
  const std::string first = rig.Upsert(batch, "once").SerializeAsString();
  rig.Upsert({VectorPoint("named", {9})});
  rig.Restart();
  EXPECT_EQ(rig.Upsert(batch, "once").SerializeAsString(), first);
  EXPECT_THAT(rig.Search(VectorPoint("", {0}), 5), ElementsAre(Hit{"000000000000", 1}, Hit{"named", 9}));
  EXPECT_THAT(rig.TryUpsert(UpsertOf({VectorPoint("", {1})}, "once")).status(), IsInvalid("a different write"));
}

TEST(WriteTest, AWriteThatMustFollowAnotherWaitsForItOrChangesNothing) {
  Rig rig(kLine);
  v1::UpsertPointsRequest second = UpsertOf({VectorPoint("a", {2})}, "second");
  second.set_after_request_id("first");
  EXPECT_THAT(rig.TryUpsert(second).status(), HasError(StatusCode::kAborted, "\"first\", which this one must follow"));
  EXPECT_TRUE(rig.Dump().empty());

  // It is sent first, and again for as long as the other is held up.
  std::future<absl::StatusOr<v1::UpsertPointsResponse>> early = std::async(std::launch::async, [&] {
    absl::StatusOr<v1::UpsertPointsResponse> reply = absl::AbortedError("");
    while (absl::IsAborted(reply.status())) reply = rig.TryUpsert(second);
    return reply;
  });
  std::this_thread::sleep_for(std::chrono::milliseconds(20));
  EXPECT_EQ(rig.Upsert({VectorPoint("a", {1})}, "first").inserted_count(), 1);
  EXPECT_EQ(early.get().value().replaced_count(), 1);
  EXPECT_THAT(rig.Search(VectorPoint("", {0}), 5), ElementsAre(Hit{"a", 2}));
  second.clear_after_request_id();
  EXPECT_EQ(rig.TryUpsert(second).value().replaced_count(), 1);
}

TEST(WriteTest, ATailIsSealedOnceItIsSearchedOrHasManyPieces) {
  const CollectionOptions options{.seal_rows = 4, .idle_pieces = 3, .stall_values = 0, .background = false};
  // Each piece is too large to be merged with the next.
  const auto piece = [] { return std::vector(150, VectorPoint("", std::vector<float>(2048, 1))); };
  for (const bool is_searched : {false, true}) {
    Rig rig(Text{"vector { dimensions: 2048 }"}, options);
    for (size_t pieces = 1; pieces <= 6; ++pieces) {
      rig.Upsert(piece());
      if (is_searched) rig.Search(piece()[0], 1);
      EXPECT_EQ(rig.collection().state()->PlanUpkeep(options).has_value(), is_searched || pieces >= 3) << pieces;
      EXPECT_EQ(rig.collection().state()->has_long_tail(options), is_searched || pieces >= 6) << pieces;
    }
  }
}

TEST(WriteTest, InsertOnlyRefusesTheWholeRequest) {
  Rig rig(kLine);
  rig.Upsert({VectorPoint("a", {1})});
  v1::UpsertPointsRequest request = UpsertOf({VectorPoint("b", {2}), VectorPoint("a", {3})});
  request.set_insert_only(true);
  EXPECT_THAT(rig.TryUpsert(request).status(), HasError(StatusCode::kAlreadyExists, "row 1: the id \"a\""));
  EXPECT_THAT(rig.Search(VectorPoint("", {0}), 5), ElementsAre(Hit{"a", 1}));
}

TEST(WriteTest, AFailedWriteIsRetriedOnceWhetherOrNotItReachedTheDisk) {
  for (const auto fault : {MemoryStore::Fault::kFailAndDiscard, MemoryStore::Fault::kFailButKeep}) {
    Rig rig(Text{"vector { dimensions: 1 } scaling: SCALING_MAX_ABS"});
    rig.Upsert({VectorPoint("a", {2})});
    rig.store().set_fault(fault);
    const v1::UpsertPointsRequest request = UpsertOf({VectorPoint("", {4})}, "r");
    EXPECT_THAT(rig.TryUpsert(request).status(), HasError(StatusCode::kUnavailable, "may or may not be stored"));
    EXPECT_THAT(rig.Search(VectorPoint("", {0}), 5), ElementsAre(Hit{"a", 1}));
    rig.store().set_fault(MemoryStore::Fault::kNone);
    EXPECT_THAT(rig.TryUpsert(request).value().assigned_ids(), ElementsAre("000000000000"));
    EXPECT_THAT(rig.Search(VectorPoint("", {0}), 5), ElementsAre(Hit{"a", 0.5}, Hit{"000000000000", 1}));
  }
}

TEST(WriteTest, OnlyLiveCategoriesCountTowardTheLimit) {
  Rig rig(Text{R"(table { columns { name: "c" type: COLUMN_TYPE_NOMINAL } })"});
  std::vector<v1::Point> points(1000);
  for (size_t i = 0; i < points.size(); ++i) points[i] = RowPoint(std::to_string(i), {{"c", std::to_string(i)}});
  rig.Upsert(points);
  EXPECT_THAT(rig.TryUpsert(UpsertOf({RowPoint("new", {{"c", "more"}})})).status(), IsInvalid("1001 categories"));
  EXPECT_EQ(rig.Upsert({RowPoint("7", {{"c", "more"}})}).replaced_count(), 1);
}

TEST(WriteTest, LimitsCategoriesOverAllColumns) {
  v1::CollectionSpec spec;
  for (const std::string name : {"a", "b", "c"}) {
    *spec.mutable_table()->add_columns() = Text{"type: COLUMN_TYPE_NOMINAL name: '" + name + "'"};
  }
  std::vector<v1::Point> points(700);
  for (size_t i = 0; i < points.size(); ++i) {
    points[i] = RowPoint("", {{"a", std::to_string(i)}, {"b", std::to_string(i)}, {"c", std::to_string(i)}});
  }
  EXPECT_THAT(Rig(spec).TryUpsert(UpsertOf(points)).status(), IsInvalid("over all columns is 2100; the limit is 2000"));
}

void ExpectRefused(Rig& rig, const std::vector<std::pair<std::string, std::string>>& cases) {
  for (const auto& [request, words] : cases)
    EXPECT_THAT(rig.TryUpsert(Text{request}).status(), IsInvalid(words)) << request;
  EXPECT_TRUE(rig.Dump().empty());
}

TEST(WriteTest, NamesWhatIsWrongWithAPoint) {
  Rig rig(Text{"vector { dimensions: 2 }"});
  const auto second = [](const std::string& point) {
    return "points { vector { values: [1, 2] } } points {" + point + "}";
  };
  const auto extra = [&](const std::string& fields) { return second("vector { values: [1, 2] } " + fields); };
  ExpectRefused(rig, {
                         {"", "no points"},
                         {second(""), "row 1 has no features"},
                         {second("vector {}"), "row 1 has 0 dimensions; the collection has 2"},
                         {second("vector { values: [1, 2, 3, 4] }"), "row 1 has 4 dimensions"},
                         {second("vector { values: [1, nan] }"), "row 1, dimension 1: the value is nan"},
                         {second("vector { values: [-inf, 1] }"), "row 1, dimension 0: the value is -inf"},
                         {second("row {}"), "row 1 is a table row"},
                         {extra("label: ''"), "row 1: the label is empty"},
                         {extra("id: '" + std::string(257, 'x') + "'"), "257 bytes; the limit is 256"},
                         {extra("weight: -1"), "row 1: the weight is -1"},
                         {extra("targets: [1, 2]"), "row 1: there are 2 targets"},
                         {extra("targets: nan"), "row 1: the target is nan"},
                         {extra("attributes { key: 'a' value {} }"), "attribute \"a\" has no value"},
                         {"features { vectors { dimensions: 2 values: [1, 2, 3] } }", "row 1 has 1 dimensions"},
                         {"features { vectors { values: [1, 2] } }", "row 0 has 0 dimensions"},
                         {"features { vector { values: [1, 2] } } points {} points {}", "2 points for 1 rows"},
                         {"features { vector { values: [1, 2] } } points { vector {} }", "as well as packed"},
                     });
}

TEST(WriteTest, NamesWhatIsWrongWithATableRow) {
  Rig rig(Text{"table { columns { name: 'x' } columns { name: 'g' levels: ['low', 'high'] } }"});
  const auto cell = [](const std::string& name, const std::string& value) {
    return "points { row { fields { key: '" + name + "' value { " + value + " } } } }";
  };
  const auto columns = [](const std::string& x) {
    return "features { rows { columns { name: 'g' texts: ['low', 'high'] } " + x + " } }";
  };
  ExpectRefused(rig,
                {
                    {cell("y", "number_value: 1"), R"(unknown column "y"; the columns are "x", "g")"},
                    {cell("x", "string_value: 'one'"), R"(row 0, column "x": expected a number, not the text "one")"},
                    {cell("x", "number_value: 2e150"), "the value is 2e+150"},
                    {cell("x", "bool_value: true"), "expected a number, a text or null"},
                    {cell("g", "number_value: 1"), "expected a text"},
                    {cell("g", "string_value: 'mid'"), R"(the levels are "low", "high")"},
                    {columns(""), "lacks column \"x\""},
                    {columns("columns { name: 'g' texts: ['low', 'low'] }"), "given twice"},
                    {columns("columns { name: 'x' numbers: 1 }"), "has 1 numbers and 0 texts; expected 2 numbers"},
                    {columns("columns { name: 'x' numbers: [1, nan] }"), "row 1, column \"x\": the value is nan"},
                    {columns("columns { name: 'x' numbers: [1, 2] missing: 2 }"), "lists row 2 as missing"},
                });
}

TEST(SpecTest, FillsInDefaults) {
  const v1::CollectionSpec table = ResolveSpec(MixedTableSpec()).value();
  EXPECT_TRUE(table.metric().has_euclidean() && table.index().has_auto_() && table.default_weighting().has_uniform());
  EXPECT_EQ(table.default_k(), 5);
  EXPECT_EQ(table.scaling(), v1::SCALING_Z_SCORE);
  EXPECT_EQ(ResolveSpec(kLine)->scaling(), v1::SCALING_NONE);
  EXPECT_EQ(ResolveSpec(Text{"table { columns { name: 'x' } } metric { cosine {} }"})->scaling(), v1::SCALING_NONE);
}

TEST(SpecTest, NamesWhatIsWrong) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"", "names no features"},
      {"vector {}", "dimensions is 0"},
      {"vector { dimensions: 65537 }", "the limit is 65536"},
      {"vector { dimensions: 2 weights: 1 }", "1 feature weights for 2 dimensions"},
      {"vector { dimensions: 1 } default_k: 10001", "default_k is 10001"},
      {"vector { dimensions: 1 } default_weighting { gaussian { sigma: 0 } }", "sigma is 0"},
      {"vector { dimensions: 1 } scaling: 99", "scaling 99 is unknown"},
      {"vector { dimensions: 1 } metric { minkowski { p: 0.5 } }", "p is 0.5"},
      {"vector { dimensions: 1 } metric { minkowski { p: nan } }", "p is nan"},
      {"vector { dimensions: 513 } metric { mahalanobis {} }", "the limit is 512"},
      {"vector { dimensions: 2 } metric { mahalanobis { covariance: 1 } }", "expected 2 by 2"},
      {"vector { dimensions: 2 } metric { mahalanobis { covariance: [2, 1, 0, 2] } }", "not symmetric"},
      {"vector { dimensions: 2 } metric { mahalanobis { covariance: [1, 2, 2, 1] } }", "not positive definite"},
      {"vector { dimensions: 2 } metric { mahalanobis { covariance: [1e-100, 1e300, 1e300, 1e-100] } }",
       "not positive definite"},
      {"vector { dimensions: 2 } metric { haversine {} }", "needs a table"},
      {"table { columns { name: 'lat' } columns { name: 'y' } } metric { haversine {} }", "name the longitude column"},
      {"table { columns { name: 'lat' } columns { name: 'lon' } columns { name: 'z' } } metric { haversine {} }",
       "leave out column \"z\""},
      {"table { columns { name: 'lat' } columns { name: 'lon' } } metric { haversine {} } scaling: SCALING_ROBUST",
       "cannot be scaled"},
      {"table {}", "no columns"},
      {"table { columns { name: 'x' } columns { name: 'x' } }", "\"x\" is given twice"},
      {"table { columns { name: 'x' weight: -1 } }", "column \"x\": the weight is -1"},
      {"table { columns { name: 'x' type: COLUMN_TYPE_ORDINAL } }", "needs levels"},
  };
  for (const auto& [spec, words] : cases) EXPECT_THAT(ResolveSpec(Text{spec}).status(), IsInvalid(words));

  v1::CollectionSpec newer = kLine;
  newer.mutable_metric()->ParseFromString(std::string("\x7a\x00", 2));  // An empty message in field 15.
  EXPECT_THAT(ResolveSpec(newer).status(), IsInvalid("does not know"));
}

}  // namespace
}  // namespace knn::testing
