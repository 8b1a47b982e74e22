#include "tests/support/random_points.h"

#include <cmath>

#include "tests/support/messages.h"

namespace knn::testing {
namespace {

double Draw(Shape shape, double cluster, Random& random) {
  const double normal = std::normal_distribution<double>()(random);
  switch (shape) {
    case Shape::kGaussian:
      break;
    case Shape::kGrid:
      return static_cast<double>(random() % 4);
    case Shape::kLargeOffset:
      return 1e6 + normal;
    case Shape::kHeavyTails:
      return std::copysign(std::exp(8 * std::normal_distribution<double>()(random)), normal);
    case Shape::kOutliers:
      return random() % 50 == 0 ? std::copysign(random() % 2 == 0 ? 1e30 : 3e38, normal) : normal;
    case Shape::kTiny:
      return normal * 1e-41;
    case Shape::kHuge:
      return normal * 1e37;
    case Shape::kFarClusters:
      return cluster == 0 ? normal * 1e-4 : cluster * 1000.3 + normal;
  }
  return normal;
}

}  // namespace

v1::CollectionSpec MixedTableSpec() {
  return Text{R"(table {
    columns { name: "size" type: COLUMN_TYPE_NUMERIC weight: 2 }
    columns { name: "color" type: COLUMN_TYPE_NOMINAL weight: 0.5 }
    columns { name: "time" type: COLUMN_TYPE_NUMERIC }
    columns { name: "grade" type: COLUMN_TYPE_ORDINAL levels: ["low", "middle", "high"] }
    columns { name: "constant" type: COLUMN_TYPE_NUMERIC }
    columns { name: "town" type: COLUMN_TYPE_NOMINAL }
  })"};
}

v1::Point RandomRow(const std::string& id, Random& random) {
  const std::vector<std::string> colors = {"red", "green", "", "猫"};
  const std::vector<std::string> grades = {"low", "middle", "high"};
  v1::Point point = RowPoint(id, {{"size", std::lognormal_distribution<double>()(random)},
                                  {"color", colors[random() % colors.size()]},
                                  {"time", 5000.0 + static_cast<double>(random() % 100)},
                                  {"grade", grades[random() % grades.size()]},
                                  {"constant", 0.1},
                                  {"town", std::to_string(std::geometric_distribution<int>(0.3)(random))}});
  for (const char* column : {"size", "color", "grade"}) {
    if (random() % 10 == 0) (*point.mutable_row()->mutable_fields())[column].set_null_value({});
  }
  return point;
}

v1::Point RandomVector(const std::string& id, Shape shape, size_t dimensions, Random& random) {
  const auto cluster = static_cast<double>(random() % 3);
  std::vector<float> values(dimensions);
  for (float& value : values) value = static_cast<float>(Draw(shape, cluster, random));
  return VectorPoint(id, values);
}

}  // namespace knn::testing
