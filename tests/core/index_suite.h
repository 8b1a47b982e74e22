// What the tests of every index, metric and SIMD instruction set against a brute force have in common.
#pragma once

#include <hwy/targets.h>

#include <algorithm>
#include <cctype>
#include <tuple>

#include "core/features/fit.h"
#include "tests/core/rig.h"
#include "tests/support/random_points.h"

namespace knn::testing {

// The instruction sets that both this processor and the kernels have.
inline std::vector<int64_t> SimdTargets() {
  std::vector<int64_t> targets;
  for (int64_t rest = hwy::SupportedTargets(); rest != 0; rest &= rest - 1) {
    const int64_t target = rest & -rest;
    hwy::SetSupportedTargetsForTest(target);
    hwy::GetChosenTarget().Update(target);
    if (std::string_view(SimdTargetName()) == hwy::TargetName(target)) targets.push_back(target);
  }
  hwy::SetSupportedTargetsForTest(0);
  return targets;
}

// The parameters are a field of v1::Index, a field of v1::Metric with its value, and an instruction set.
class IndexSuite : public ::testing::TestWithParam<std::tuple<std::string, std::string, int64_t>> {
 protected:
  void SetUp() override {
    hwy::SetSupportedTargetsForTest(std::get<2>(GetParam()));
    ASSERT_STREQ(SimdTargetName(), hwy::TargetName(std::get<2>(GetParam())));
  }
  void TearDown() override { hwy::SetSupportedTargetsForTest(0); }

  static v1::CollectionSpec Spec(v1::CollectionSpec spec, v1::Scaling scaling) {
    const auto& [index, metric, target] = GetParam();
    spec.MergeFrom(static_cast<v1::CollectionSpec>(Text{"index { " + index + " {} } metric { " + metric + " }"}));
    spec.set_scaling(scaling);
    return spec;
  }

  static v1::CollectionSpec VectorSpec(size_t dimensions, v1::Scaling scaling = v1::SCALING_NONE) {
    return Spec(Text{"vector { dimensions: " + std::to_string(dimensions) + " }"}, scaling);
  }

  template <typename Make>
  static std::vector<v1::Point> Some(size_t count, Make make) {
    std::vector<v1::Point> points;
    points.reserve(count);
    for (size_t i = 0; i < count; ++i) points.push_back(make(std::to_string(i)));
    return points;
  }

  // A search for everything filters nothing, so each smaller k must give its first hits to the bit.
  static void Check(Rig& rig, const Oracle& oracle, const std::vector<v1::Point>& queries) {
    const size_t all = rig.collection().snapshot()->count();
    const auto everything = rig.Search(queries, {.k = all});
    for (size_t i = 0; i < queries.size(); ++i) ASSERT_TRUE(oracle.Confirms(queries[i], all, everything[i]));
    for (const size_t k : {1, 5, 16, 33, 200}) {
      const auto hits = rig.Search(queries, {.k = k, .sort_by_home = false});
      ASSERT_EQ(rig.Search(queries, {.k = k, .sort_by_home = true}), hits);
      for (size_t i = 0; i < queries.size(); ++i) {
        ASSERT_EQ(hits[i], std::vector(everything[i].begin(), everything[i].begin() + std::min(k, all))) << "k " << k;
      }
    }
    // A radius that is exactly some hit's distance includes it, and its ties.
    for (size_t i = 0; i < queries.size(); ++i) {
      const double radius = everything[i][(i * 7) % all].distance;
      std::vector<Hit> in_range = everything[i];
      std::erase_if(in_range, [&](const Hit& hit) { return hit.distance > radius; });
      ASSERT_EQ(rig.Search({queries[i]}, {.k = all, .radius = radius})[0], in_range);
      in_range.resize(std::min<size_t>(in_range.size(), 4));
      ASSERT_EQ(rig.Search({queries[i]}, {.k = 4, .radius = radius})[0], in_range);
    }
  }

  // Over sealed segments, a tail and deleted rows: every k, a radius and filters. One query searches past the rows that
  // do not pass a filter, and a batch may copy out those that do.
  template <typename Make>
  void CheckLifeCycle(const v1::CollectionSpec& spec, size_t count, Make make) {
    const auto tagged = [&](const std::string& id) {
      v1::Point point = make(id);
      (*point.mutable_attributes())["n"].set_integer(random_() % 100);
      return point;
    };
    Rig rig(spec, {.seal_rows = 20, .small_cells = 0, .background = false});
    const std::vector<v1::Point> fitted = Some(count, tagged);
    rig.Upsert(fitted);
    rig.Settle();
    if (NeedsFit(rig.collection().snapshot()->schema())) Must(rig.TryAlter("freeze_fit: true"));
    for (const size_t replaced : {count / 8, size_t{3}}) {
      rig.Upsert(Some(replaced, tagged));
      rig.collection().Maintain();
    }
    rig.Delete({"1", "30", "299"});
    const std::vector<v1::Point> points = rig.Dump();
    ASSERT_EQ(rig.collection().snapshot()->views().size(), 3);
    std::vector<v1::Point> queries = Some(7, make);
    queries.push_back(points[5]);
    Check(rig, Oracle(spec, fitted, points), queries);

    queries = Some(30, make);
    for (const int percent : {0, 1, 10, 50}) {
      std::vector<v1::Point> passing = points;
      std::erase_if(passing, [&](const v1::Point& point) { return point.attributes().at("n").integer() >= percent; });
      const Oracle oracle(spec, fitted, passing);
      const v1::Filter filter = Text{"attribute: 'n' range { lt { integer: " + std::to_string(percent) + " } }"};
      const auto hits = rig.Search(queries, {.k = 20}, filter);
      for (size_t i = 0; i < queries.size(); ++i) {
        ASSERT_TRUE(oracle.Confirms(queries[i], 20, hits[i]));
        ASSERT_EQ(rig.Search({queries[i]}, {.k = 20}, filter)[0], hits[i]);
        if (hits[i].empty()) continue;
        std::vector<Hit> in_range = hits[i];
        std::erase_if(in_range, [&](const Hit& hit) { return hit.distance > hits[i][hits[i].size() / 2].distance; });
        ASSERT_EQ(rig.Search({queries[i]}, {.k = 20, .radius = in_range.back().distance}, filter)[0], in_range);
      }
    }
    rig.ExpectToSurviveARestart(queries);
  }

  Random random_{7};
};

inline auto Under(const std::vector<std::string>& metrics, const std::vector<std::string>& indexes = kIndexes) {
  return ::testing::Combine(::testing::ValuesIn(indexes), ::testing::ValuesIn(metrics),
                            ::testing::ValuesIn(SimdTargets()));
}

inline std::string CaseName(const ::testing::TestParamInfo<IndexSuite::ParamType>& info) {
  auto [index, metric, target] = info.param;
  std::erase_if(metric, [](unsigned char c) { return std::isalnum(c) == 0; });
  return index + "_" + metric + "_" + hwy::TargetName(target);
}

}  // namespace knn::testing
