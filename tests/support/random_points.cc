#include "tests/support/random_points.h"

#include <cmath>
#include <set>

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

v1::Point RandomDiscrete(const std::string& id, const v1::CollectionSpec& spec, Shape values, Random& random) {
  v1::Point point;
  point.set_id(id);
  const size_t family = random() % 6;
  for (size_t i = 0; i < spec.bits().length(); ++i) {
    point.mutable_bits()->push_back(family > 0 && (i % family == 0) != (random() % 8 == 0) ? '1' : '0');
  }
  const std::vector<std::string> letters = {"A", "C", "G", "é", "猫", "😀"};
  for (size_t i = 0; i < spec.text().length(); ++i) {
    point.mutable_text()->append(letters[(random() % 4 == 0 ? random() : i * family) % letters.size()]);
  }
  std::set<uint32_t> keys;
  for (size_t i = random() % 12; i > 0; --i)
    keys.insert(std::exp(std::uniform_real_distribution<double>(0, 5)(random)));
  if (spec.has_sparse()) point.mutable_sparse();
  if (spec.has_tokens()) point.mutable_tokens();
  for (const uint32_t key : keys) {
    if (spec.has_tokens()) point.mutable_tokens()->add_values(std::to_string(100 + key));
    const auto value = static_cast<float>(Draw(values, static_cast<double>(family % 3), random));
    if (!spec.has_sparse() || value == 0) continue;
    point.mutable_sparse()->add_indices(key * 28'000'000);
    point.mutable_sparse()->add_values(value);
  }
  return point;
}

}  // namespace knn::testing
