// Data and shorthands for the tests of the learning toolbox.
#pragma once

#include <fmt/core.h>

#include <random>
#include <string>
#include <vector>

#include "core/data/point_messages.h"
#include "core/learn/toolbox.h"
#include "tests/core/rig.h"

namespace knn::testing {

inline std::string IdOf(size_t number) { return fmt::format("{:04}", number); }

// Points of one dimension at these places, each with a label of one letter. A space is none.
inline std::vector<v1::Point> Line(const std::vector<float>& places, const std::string& labels) {
  std::vector<v1::Point> points;
  points.reserve(places.size());
  for (size_t i = 0; i < places.size(); ++i) {
    points.push_back(VectorPoint(IdOf(i), {places[i]}, labels[i] == ' ' ? "" : labels.substr(i, 1)));
  }
  return points;
}

// Gaussian classes A, B and so on of these sizes, whose centres are `gap` apart along the first dimension.
inline std::vector<v1::Point> Blobs(const std::vector<size_t>& sizes, size_t dimensions, float gap) {
  std::mt19937 random(7);
  std::normal_distribution<float> normal;
  std::vector<v1::Point> points;
  for (size_t number = 0; number < sizes.size(); ++number) {
    for (size_t i = 0; i < sizes[number]; ++i) {
      std::vector<float> values(dimensions);
      for (float& value : values) value = normal(random);
      values[0] += gap * static_cast<float>(number);
      points.push_back(VectorPoint(IdOf(points.size()), values, std::string(1, static_cast<char>('A' + number))));
    }
  }
  return points;
}

// A settled collection of some points. Requests are in text format.
class Workshop : public Rig {
 public:
  Workshop(const v1::CollectionSpec& spec, const std::vector<v1::Point>& points) : Rig(spec) {
    Upsert(points);
    Settle();
  }
  // Of dense vectors.
  explicit Workshop(const std::vector<v1::Point>& points, const std::string& settings = "")
      : Workshop(Text{fmt::format("vector {{ dimensions: {} }} {}", points[0].vector().values_size(), settings)},
                 points) {}

  absl::StatusOr<v1::Evaluation> Evaluate(const std::string& request) {
    return knn::Evaluate(*collection().snapshot(), Text{request}, Job());
  }
  absl::StatusOr<v1::Tuning> Tune(const std::string& request) {
    return knn::Tune(*collection().snapshot(), Text{request}, Job());
  }
  template <typename Request>
  absl::StatusOr<Resampled> Resample(const std::string& text) {
    const Request request = Text{text};
    return knn::Resample(*collection().snapshot(), request, Job());
  }
  // Learns a projection, and puts it to use.
  absl::StatusOr<v1::ProjectionReport> Project(const std::string& request) {
    const std::shared_ptr<const Snapshot> before = collection().snapshot();
    const absl::StatusOr<Projected> projected = FitProjection(*before, Text{request}, Job());
    if (!projected.ok()) return projected.status();
    Must(collection().ReplaceFit(before->schema(), projected->fit));
    return projected->report;
  }
};

inline std::vector<v1::Point> PointsOf(const Resampled& made) {
  const Schema schema(made.spec);
  std::vector<v1::Point> points(made.points.size());
  for (size_t row = 0; row < points.size(); ++row) WritePoint(schema, made.points, row, points[row]);
  return points;
}

inline auto IsUnsuited(const std::string& words) { return HasError(absl::StatusCode::kFailedPrecondition, words); }

}  // namespace knn::testing
