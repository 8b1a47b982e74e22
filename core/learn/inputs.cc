#include "core/learn/inputs.h"

#include <fmt/core.h>

#include "core/features/embedding.h"

namespace knn {

std::string FeatureName(const Schema& schema, size_t feature) {
  return schema.is_table() ? schema.column(feature).name() : fmt::format("x{}", feature);
}

std::vector<Input> InputsOf(const Space& space) {
  const Schema& schema = space.schema();
  std::vector<Input> inputs;
  inputs.reserve(space.input_count());
  for (const uint32_t feature : schema.number_features()) inputs.push_back({feature, FeatureName(schema, feature)});
  for (const uint32_t feature : schema.nominal_features()) {
    const v1::FeatureFit& fitted = space.fit().features(feature);
    const std::string prefix = FeatureName(schema, feature) + "=";
    for (const std::string& category : fitted.categories()) inputs.push_back({feature, prefix + category});
    if (fitted.missing_category()) inputs.push_back({feature, prefix});
  }
  return inputs;
}

Buffer<double> ReadInputs(const Space& space, const Examples& examples, std::span<const uint32_t> chosen, bool scaled) {
  const Rows rows = examples.GatherRows(chosen);
  const Embedding embedding(space, rows);
  const size_t width = space.input_count();
  Buffer<double> values(rows.size * width);
  ParallelFor(rows.size, (size_t{1} << 16) / width, [&](size_t begin, size_t end) {
    for (size_t row = begin; row < end; ++row) {
      const std::span<double> own = std::span(values).subspan(row * width, width);
      embedding.Encode(row, own);
      if (scaled) space.Scale(own);
    }
  });
  return values;
}

}  // namespace knn
