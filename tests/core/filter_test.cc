#include "core/data/filter.h"

#include "tests/core/rig.h"
#include "tests/support/random_points.h"

namespace knn::testing {
namespace {

class FilterTest : public ::testing::Test {
 protected:
  FilterTest() {
    const auto add = [&](v1::Point point, const std::string& fields) {
      point.MergeFrom(static_cast<v1::Point>(Text{fields}));
      rig_.Upsert({point});
    };
    const auto t = [](const std::string& value) { return "attributes { key: 't' value { " + value + " } }"; };
    add(RowPoint("a", {{"size", 1.0}, {"color", "red"}, {"grade", "low"}}),
        "label: 'x' " + t("integer: 9007199254740992"));
    add(RowPoint("b", {{"size", 2.0}, {"color", "blue"}, {"grade", "high"}}),
        "label: 'y' " + t("integer: 9007199254740993"));
    add(RowPoint("c", {{"size", 2.5}, {"grade", "middle"}}), t("number: 0.5"));
    add(RowPoint("d", {{"color", ""}}), t("text: '1'"));
    add(RowPoint("e", {}), t("boolean: true"));
    add(RowPoint("f", {}), "");
  }

  // The ids that pass, joined.
  std::string Passing(const std::string& filter) {
    const Snapshot passed = rig_.collection().snapshot()->Filtered(Read(filter).value());
    std::string ids;
    for (const v1::Point& point : DumpOf(passed)) ids += point.id();
    return ids;
  }

  absl::StatusOr<Filter> Read(const std::string& filter) {
    return Filter::Read(rig_.collection().snapshot()->schema(), Text{filter});
  }

  Rig rig_{MixedTableSpec()};
};

TEST_F(FilterTest, ComparesAttributesExactlyAndWithinTheirType) {
  EXPECT_EQ(Passing("attribute: 't' range { gt { integer: 9007199254740992 } }"), "b");
  EXPECT_EQ(Passing("attribute: 't' range { gt { number: 9007199254740992 } }"), "b");
  EXPECT_EQ(Passing("attribute: 't' equals { number: 9007199254740992 }"), "a");
  EXPECT_EQ(Passing("attribute: 't' range { lt { integer: 9223372036854775807 } }"), "abc");
  EXPECT_EQ(Passing("attribute: 't' range { gte { integer: 0 } lte { number: 0.5 } }"), "c");
  EXPECT_EQ(Passing("attribute: 't' range { gt { integer: 1 } lt { integer: 0 } }"), "");
  EXPECT_EQ(Passing("attribute: 't' equals { integer: 1 }"), "");
  EXPECT_EQ(Passing("attribute: 't' one_of { values { text: '1' } values { boolean: true } values { number: 0.5 } }"),
            "cde");
  EXPECT_EQ(Passing("attribute: 'absent' range { gte { text: '' } }"), "");
}

TEST_F(FilterTest, TestsRawColumnsAndTheLabel) {
  EXPECT_EQ(Passing("column: 'size' range { gte { integer: 2 } }"), "bc");
  EXPECT_EQ(Passing("column: 'size' one_of { values { number: 2.5 } values { integer: 1 } }"), "ac");
  EXPECT_EQ(Passing("column: 'grade' range { gt { text: 'low' } }"), "bc");
  EXPECT_EQ(Passing("column: 'color' equals { text: '' }"), "d");
  EXPECT_EQ(Passing("column: 'color' range { lt { text: 'c' } }"), "bd");
  EXPECT_EQ(Passing("label: true equals { text: 'y' }"), "b");
}

TEST_F(FilterTest, CombinesTestsAndTakesAMissingValueForFalse) {
  const std::string red = "filters { column: 'color' equals { text: 'red' } }";
  const std::string large = "filters { column: 'size' range { gt { integer: 1 } } }";
  EXPECT_EQ(Passing("any_of { " + red + large + " }"), "abc");
  EXPECT_EQ(Passing("all_of { " + red + large + " }"), "");
  EXPECT_EQ(Passing("negate { any_of { " + red + large + " } }"), "def");
}

TEST_F(FilterTest, ACachedFilterSeesLaterWrites) {
  const std::string sized = "column: 'size' range { gt { integer: 0 } }";
  rig_.Settle();
  EXPECT_EQ(Passing(sized), "abc");
  rig_.Delete({"a"});
  rig_.Upsert({RowPoint("b", {}), RowPoint("f", {{"size", 1.0}})});
  EXPECT_EQ(Passing(sized), "cf");
}

TEST_F(FilterTest, DeletesWhatPassesOnceAndDurably) {
  const v1::DeletePointsRequest request =
      Text{"request_id: 'r' filter { column: 'size' range { lt { number: 2.5 } } }"};
  v1::DeletePointsResponse response;
  Must(rig_.collection().Delete(request, response));
  rig_.Upsert({RowPoint("z", {{"size", 1.0}})});
  rig_.Restart();
  Must(rig_.collection().Delete(request, response));
  EXPECT_EQ(response.deleted_count(), 2);
  EXPECT_THAT(rig_.collection().Delete(Text{"filter {}"}, response), IsInvalid("filter is empty"));
  EXPECT_THAT(rig_.collection().Delete(Text{"filter { negate { any_of {} } }"}, response), IsInvalid("has no filters"));
  EXPECT_EQ(Passing("negate { label: true equals { text: '?' } }"), "cdefz");
}

TEST_F(FilterTest, NamesThePlaceOfAFault) {
  const std::string good = "label: true equals { text: 'x' }";
  std::string deep = good;
  for (int i = 0; i < 32; ++i) deep.insert(0, "negate { ").append(" }");
  std::string wide;
  for (int i = 0; i < 256; ++i) wide += "filters { " + good + " }";
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"all_of { filters { " + good + " } filters { negate {} } }", "filter.all_of[1].negate is empty"},
      {"any_of { filters { column: 'no' equals { text: 'x' } } }", "filter.any_of[0]: unknown column \"no\""},
      {"equals { text: 'x' }", "no subject"},
      {"label: true negate { " + good + " }", "takes no subject"},
      {"label: true equals { integer: 1 }", "expected a text"},
      {"column: 'size' equals { text: '1' }", "expected a number"},
      {"column: 'grade' equals { text: 'top' }", "unknown level"},
      {"attribute: 't' equals {}", "a value is empty"},
      {"attribute: 't' equals { number: nan }", "NaN"},
      {"attribute: 't' one_of {}", "no values"},
      {"attribute: 't' range {}", "no ends"},
      {"attribute: 't' range { gt { integer: 1 } lt { text: 'z' } }", "different types"},
      {deep, "over 32 deep"},
      {"any_of { " + wide + " }", "over 256 parts"},
  };
  for (const auto& [filter, words] : cases) EXPECT_THAT(Read(filter).status(), IsInvalid(words));
}

}  // namespace
}  // namespace knn::testing
