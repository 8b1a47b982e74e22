// Diagnose and MapBoundary.
#include "tests/core/toolbox_rig.h"

namespace knn::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::IsEmpty;

v1::Diagnosis DiagnosisOf(const std::vector<v1::Point>& points, const std::string& settings = "") {
  return Diagnose(*Workshop(points, settings).collection().snapshot(), Job()).value();
}

TEST(DiagnoseTest, FindsNothingInSoundDataAndCountsTheDimensionsThatItFills) {
  std::vector<v1::Point> points = Blobs({200, 200}, 3, 1);
  for (v1::Point& point : points) point.mutable_vector()->MergeFrom(v1::Vector(point.vector()));
  for (const char* settings : {"", "metric { dot {} }"}) {
    const v1::Diagnosis diagnosis = DiagnosisOf(points, settings);
    EXPECT_THAT(diagnosis.findings(), IsEmpty());
    EXPECT_NEAR(diagnosis.intrinsic_dimension(), 3, 0.4);
  }
  // Directions in three dimensions fill a sphere.
  EXPECT_NEAR(DiagnosisOf(points, "metric { cosine {} }").intrinsic_dimension(), 2, 0.3);
}

TEST(DiagnoseTest, FindsThatNoiseInManyDimensionsHasNoContrast) {
  EXPECT_THAT(DiagnosisOf(Blobs({50, 50}, 100, 0)).findings(), ElementsAre(v1::FINDING_LOW_CONTRAST));
}

TEST(DiagnoseTest, FindsADominantFeatureAndTheWeightThatEvensIt) {
  const v1::Diagnosis diagnosis = DiagnosisOf({VectorPoint("a", {1, 3}), VectorPoint("b", {-1, -3})});
  EXPECT_THAT(diagnosis.findings(), ElementsAre(v1::FINDING_DOMINANT_FEATURE));
  EXPECT_EQ(diagnosis.features(0).name(), "x1");
  EXPECT_DOUBLE_EQ(diagnosis.features(0).share(), 0.9);
  EXPECT_DOUBLE_EQ(diagnosis.features(0).even_weight(), 1.0 / 3);
}

TEST(DiagnoseTest, FindsOutliersImbalanceAndCopiesThatDisagree) {
  std::vector<v1::Point> points = Blobs({200, 20}, 3, 1);
  points.push_back(VectorPoint("far", {20, 20, 20}, "A"));
  // There are more copies than neighbours are searched, and only the last differs.
  for (int i = 0; i < 15; ++i) points.push_back(VectorPoint("copy" + IdOf(i), {0, 0, 0}, i < 14 ? "A" : "B"));
  for (int i = 0; i < 2; ++i) points.push_back(VectorPoint("twin" + IdOf(i), {1, 0, 0}, "A"));
  const v1::Diagnosis diagnosis = DiagnosisOf(points);
  EXPECT_THAT(diagnosis.findings(),
              ElementsAre(v1::FINDING_OUTLIERS, v1::FINDING_IMBALANCE, v1::FINDING_CONFLICTING_DUPLICATES));
  EXPECT_EQ(diagnosis.outlier_count(), 1);
  EXPECT_EQ(diagnosis.outliers(0).id(), "far");
  EXPECT_EQ(diagnosis.smallest_class().count(), 21);
  EXPECT_EQ(diagnosis.conflict_count(), 15);
}

TEST(BoundaryTest, ClassifiesEachCellByTheTwoColumnsAlone) {
  Workshop shop(
      {VectorPoint("a", {0, 900, 0}, "A"), VectorPoint("b", {10, -5, 1}, "B"), VectorPoint("c", {10, 7, 2}, "B")});
  const auto map = [&](const std::string& request) {
    return MapBoundary(*shop.collection().snapshot(), Text{request}, Job());
  };
  const v1::BoundaryMap result = map("columns: ['x2', 'x0'] ks: [3, 1] resolution: 2").value();
  EXPECT_EQ(result.y().low(), -0.5);
  EXPECT_EQ(result.y().high(), 10.5);
  EXPECT_THAT(result.x().values(), ElementsAre(0, 1, 2));
  EXPECT_THAT(result.panels(0).classes(), ElementsAre(0, 0, 1, 1));
  EXPECT_THAT(result.panels(1).classes(), ElementsAre(1, 1, 1, 1));
  EXPECT_EQ(map("resolution: 2")->x().name(), "principal component 1");
  EXPECT_THAT(map("columns: ['x0', 'x3']").status(), IsInvalid("x0 to x2"));
  EXPECT_THAT(map("ks: 4").status(), IsUnsuited("only 3 points"));
  EXPECT_THAT(map("resolution: 401").status(), IsInvalid("2 to 400"));
}

}  // namespace
}  // namespace knn::testing
