// Random histories against a map.
#include <google/protobuf/util/message_differencer.h>

#include <array>
#include <map>
#include <thread>

#include "tests/core/rig.h"
#include "tests/support/random_points.h"

namespace knn::testing {
namespace {

using Model = std::map<std::string, v1::Point>;

std::vector<v1::Point> PointsOf(const Model& model, Eligible eligible = Eligible::kAll) {
  std::vector<v1::Point> points;
  for (const auto& [id, point] : model) {
    if (eligible == Eligible::kLabeled && !point.has_label()) continue;
    if (eligible == Eligible::kTargeted && point.targets().empty()) continue;
    points.push_back(point);
  }
  return points;
}

::testing::AssertionResult Holds(const Rig& rig, const Model& model) {
  const std::vector<v1::Point> stored = rig.Dump();
  if (stored.size() != model.size())
    return ::testing::AssertionFailure() << stored.size() << " points, not " << model.size();
  auto expected = model.begin();
  for (const v1::Point& point : stored) {
    if (!google::protobuf::util::MessageDifferencer::Equals(point, (expected++)->second)) {
      return ::testing::AssertionFailure() << "unexpected " << point.ShortDebugString();
    }
  }
  return ::testing::AssertionSuccess();
}

class ModelTest : public ::testing::TestWithParam<int> {
 protected:
  static bool IsTable() { return GetParam() % 2 == 0; }

  static v1::CollectionSpec Spec() {
    v1::CollectionSpec spec = IsTable() ? MixedTableSpec() : Text{"vector { dimensions: 3 }"};
    spec.set_scaling(IsTable() ? v1::SCALING_Z_SCORE : v1::SCALING_NONE);
    spec.mutable_metric()->mutable_euclidean();
    *spec.mutable_index() =
        Text{std::array{"flat", "kd_tree", "ball_tree", "vp_tree"}[GetParam() / 2] + std::string(" {}")};
    return spec;
  }

  static v1::Point RandomPoint(const std::string& id, Random& random) {
    v1::Point point = IsTable() ? RandomRow(id, random) : RandomVector(id, Shape::kGrid, 3, random);
    if (random() % 3 != 0) point.set_label(std::to_string(random() % 5));
    if (random() % 3 == 0) point.add_targets(static_cast<double>(random()));
    if (random() % 9 == 0) point.set_weight(0.5);
    if (random() % 9 == 0) (*point.mutable_attributes())["n"].set_integer((int64_t{1} << 53) + random() % 2);
    return point;
  }

  // One random upsert or delete, of ids that start with `prefix`.
  static void WriteSomething(Rig& rig, Model& model, const std::string& prefix, Random& random) {
    std::vector<std::string> ids(1 + random() % (random() % 5 == 0 ? 60 : 4));
    for (std::string& id : ids) id = prefix + std::to_string(random() % 300);
    const size_t before = model.size();
    if (random() % 3 == 0) {
      for (const std::string& id : ids) model.erase(id);
      EXPECT_EQ(rig.Delete(ids), before - model.size());
      return;
    }
    std::vector<v1::Point> points;
    points.reserve(ids.size());
    for (const std::string& id : ids) points.push_back(model[id] = RandomPoint(id, random));
    EXPECT_EQ(rig.Upsert(points).inserted_count(), model.size() - before);
  }
};

TEST_P(ModelTest, SurvivesUpsertsDeletesMergesAndRestarts) {
  Random random(GetParam());
  // No table is small, so its fit lags, and queries cross segments under a fit of earlier points.
  Rig rig(Spec(), {.seal_rows = 16, .small_cells = 0, .background = false});
  Model model;
  std::vector<v1::Point> fitted;
  uint64_t fit_version = 0;
  for (int step = 0; step < 400; ++step) {
    SCOPED_TRACE(step);
    const size_t choice = random() % 100;
    if (choice < 70) {
      WriteSomething(rig, model, "", random);
    } else if (choice < 90) {
      rig.collection().Maintain();
    } else if (choice < 94) {
      rig.Settle();
      ASSERT_TRUE(rig.collection().Describe(false).settled());
    } else if (choice < 99) {
      rig.Restart();
      ASSERT_EQ(rig.collection().snapshot()->space().fit().version(), fit_version);
    } else {
      v1::DeletePointsResponse response;
      Must(rig.collection().Delete(Text{"all: true"}, response));
      model.clear();
    }
    ASSERT_TRUE(Holds(rig, model));

    const v1::Point query = RandomPoint("", random);
    const size_t k = 1 + random() % 12;
    const auto eligible = static_cast<Eligible>(random() % 3);
    const std::vector<Hit> hits = rig.Search({query}, {.k = k, .eligible = eligible})[0];
    if (const uint64_t version = rig.collection().snapshot()->space().fit().version(); version != fit_version) {
      ASSERT_GT(version, fit_version);
      fit_version = version;
      fitted = PointsOf(model);
    }
    ASSERT_TRUE(Oracle(Spec(), fitted, PointsOf(model, eligible)).Confirms(query, k, hits));
  }
}

TEST_P(ModelTest, LosesNoWriteToABuildThatRunsBesideIt) {
  Rig rig(Spec(), {.seal_rows = 8, .stall_values = 0, .small_cells = 600, .pause = std::chrono::milliseconds(1)});
  std::vector<Model> models(3);
  std::vector<std::thread> writers;
  writers.reserve(models.size());
  for (size_t writer = 0; writer < models.size(); ++writer) {
    writers.emplace_back([&, writer] {
      Random random(GetParam() * 10 + writer);
      const std::string prefix = std::to_string(writer) + "/";
      for (int step = 0; step < 200; ++step) {
        WriteSomething(rig, models[writer], prefix, random);
        if (step % 50 == 0) rig.Settle();
        const std::vector<Hit> hits = rig.Search(RandomPoint("", random), 1000);
        const auto is_own = [&](const Hit& hit) { return hit.id.starts_with(prefix); };
        ASSERT_EQ(std::ranges::count_if(hits, is_own), models[writer].size());
      }
    });
  }
  for (std::thread& writer : writers) writer.join();
  for (size_t writer = 1; writer < models.size(); ++writer) models[0].merge(models[writer]);
  ASSERT_TRUE(Holds(rig, models[0]));
  rig.Settle();
  const std::vector<v1::Point> points = PointsOf(models[0]);
  EXPECT_TRUE(Oracle(Spec(), points).Confirms(points[0], 20, rig.Search(points[0], 20)));
  rig.Restart();
  EXPECT_TRUE(Holds(rig, models[0]));
  EXPECT_TRUE(rig.collection().Describe(false).settled());
}

INSTANTIATE_TEST_SUITE_P(Seeds, ModelTest, ::testing::Range(0, 8));

}  // namespace
}  // namespace knn::testing
