#include "core/data/points.h"

#include <algorithm>
#include <functional>
#include <limits>

#include "core/parallel/parallel_for.h"

namespace knn {
namespace {

constexpr double kNoTarget = std::numeric_limits<double>::quiet_NaN();

// The same part of each source.
template <typename Part>
auto Each(std::span<const Points* const> sources, Part part) {
  std::vector<std::remove_reference_t<std::invoke_result_t<Part, const Points&>>*> parts;
  parts.reserve(sources.size());
  for (const Points* source : sources) parts.push_back(&std::invoke(part, *source));
  return parts;
}

// An empty source reads as `absent`, and if all are empty so is the result.
template <typename T>
Buffer<T> GatherValues(const std::vector<const Buffer<T>*>& sources, std::span<const RowRef> refs, size_t width,
                       T absent) {
  if (std::ranges::all_of(sources, [](const Buffer<T>* source) { return source->empty(); })) return {};
  Buffer<T> out(refs.size() * width);
  ParallelFor(refs.size(), (size_t{1} << 16) / width, [&](size_t begin, size_t end) {
    for (size_t i = begin; i < end; ++i) {
      const Buffer<T>& source = *sources[refs[i].source];
      if (source.empty()) {
        std::fill_n(&out[i * width], width, absent);
      } else {
        CopyShort(&source[refs[i].row * width], width, &out[i * width]);
      }
    }
  });
  return out;
}

}  // namespace

Points Points::Gather(const Schema& schema, std::span<const Points* const> sources, std::span<const RowRef> refs) {
  Points out(schema);
  out.ids = TextColumn::Gather(Each(sources, &Points::ids), refs);
  out.labels = CodedColumn::Gather(Each(sources, &Points::labels), refs);
  out.targets = GatherValues(Each(sources, &Points::targets), refs, out.target_count, kNoTarget);
  out.weights = GatherValues(Each(sources, &Points::weights), refs, 1, 1.0);
  out.attributes = TextColumn::Gather(Each(sources, &Points::attributes), refs);

  Rows& rows = out.rows;
  rows.size = refs.size();
  const auto vectors = [](const Points& points) -> auto& { return points.rows.vectors; };
  const auto numbers = [](const Points& points) -> auto& { return points.rows.numbers; };
  rows.vectors = GatherValues(Each(sources, vectors), refs, rows.width, 0.0F);
  rows.numbers = GatherValues(Each(sources, numbers), refs, rows.width, 0.0);
  for (size_t slot = 0; slot < rows.categories.size(); ++slot) {
    const auto categories = [slot](const Points& points) -> auto& { return points.rows.categories[slot]; };
    rows.categories[slot] = CodedColumn::Gather(Each(sources, categories), refs);
  }
  return out;
}

void Points::AppendExtras(std::span<const double> point_targets, double point_weight,
                          std::string_view point_attributes) {
  const size_t row = ids.size() - 1;
  if (!point_targets.empty() || !targets.empty()) {
    targets.resize((row + 1) * target_count, kNoTarget);
    std::ranges::copy(point_targets, &targets[row * target_count]);
  }
  if (point_weight != 1 || !weights.empty()) {
    weights.resize(row, 1);
    weights.push_back(point_weight);
  }
  if (!point_attributes.empty() || !attributes.empty()) {
    while (attributes.size() < row) attributes.push_back({});
    attributes.push_back(point_attributes);
  }
}

size_t Points::bytes() const {
  size_t total = ids.bytes() + BytesOf(rows.vectors) + BytesOf(rows.numbers) + labels.bytes() + BytesOf(targets) +
                 BytesOf(weights) + attributes.bytes();
  for (const CodedColumn& column : rows.categories) total += column.bytes();
  return total;
}

}  // namespace knn
