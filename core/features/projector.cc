#include "core/features/projector.h"

#include <algorithm>
#include <functional>

#include "core/data/status.h"
#include "core/data/wide.h"
#include "core/features/metric_spec.h"
#include "core/metric/metric.h"
#include "knn/v1/limits.h"

namespace knn {

absl::Status CheckSteps(const Schema& schema, const ProjectionSteps& steps) {
  const v1::Metric& metric = schema.spec().metric();
  if (!CanScale(schema.spec()) || metric.has_mahalanobis()) {
    return Error(absl::StatusCode::kFailedPrecondition,
                 "{}s under {} cannot be projected; that takes vectors or table rows, under euclidean, manhattan, "
                 "chebyshev, minkowski, cosine or dot",
                 NounFor(schema.kind()), NameOf(metric.kind_case()));
  }
  if (steps.empty()) return Invalid("the projection has no steps");
  KNN_RETURN_IF_ERROR(CheckCount("the number of steps", steps.size(), limits::kProjectionSteps));
  for (int i = 0; i < steps.size(); ++i) {
    const v1::ProjectionMethod method = steps[i].method();
    if (!v1::ProjectionMethod_IsValid(method) || method == v1::PROJECTION_METHOD_UNSPECIFIED) {
      return Invalid("step {} names no method that this server knows", i + 1);
    }
    if (i > 0 && Selects(method)) return Invalid("step {} selects, which only the first step can", i + 1);
  }
  return absl::OkStatus();
}

absl::Status CheckProjection(const Schema& schema, const v1::Projection& projection, size_t inputs) {
  KNN_RETURN_IF_ERROR(CheckSteps(schema, projection.steps()));
  const auto& read = projection.inputs();
  if (read.empty() || read[read.size() - 1] >= inputs ||
      std::adjacent_find(read.begin(), read.end(), std::greater_equal()) != read.end()) {
    return Invalid("the projection's inputs are not some of the {} that a row has, in order", inputs);
  }
  const int coefficients = projection.coefficients_size();
  KNN_RETURN_IF_ERROR(CheckCount("the number of coefficients", coefficients, limits::kProjectionCoefficients));
  const bool only_selects = Selects(projection.steps().rbegin()->method());
  if (projection.means_size() != (only_selects ? 0 : read.size()) || (coefficients == 0) != only_selects ||
      coefficients % read.size() != 0 || coefficients / read.size() > read.size()) {
    return Invalid("the projection has {} means and {} coefficients, which do not suit its steps and its {} inputs",
                   projection.means_size(), coefficients, read.size());
  }
  for (const double mean : projection.means()) KNN_RETURN_IF_ERROR(CheckNumber("a mean", mean, -limits::kMagnitude));
  for (const double value : projection.coefficients()) {
    KNN_RETURN_IF_ERROR(CheckNumber("a coefficient", value, -limits::kMagnitude));
  }
  return absl::OkStatus();
}

size_t ComponentCount(const v1::Projection& projection) {
  const size_t inputs = projection.inputs_size();
  return projection.coefficients().empty() ? inputs : projection.coefficients_size() / inputs;
}

KNN_WIDE void Project(const v1::Projection& projection, std::span<const double> scaled, std::span<double> components) {
  const std::span<const uint32_t> inputs(projection.inputs().data(), projection.inputs_size());
  if (projection.coefficients().empty()) {
    std::ranges::transform(inputs, components.begin(), [&](uint32_t input) { return scaled[input]; });
    return;
  }
  std::ranges::fill(components, 0);
  for (size_t i = 0; i < inputs.size(); ++i) {
    const double gap = scaled[inputs[i]] - projection.means(i);
    const double* const coefficients = projection.coefficients().data() + i * components.size();
    for (size_t component = 0; component < components.size(); ++component) {
      components[component] += gap * coefficients[component];
    }
  }
  for (double& value : components) value = std::clamp(value, -limits::kMagnitude, limits::kMagnitude);
}

}  // namespace knn
