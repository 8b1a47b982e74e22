#include "core/data/points.h"

#include <algorithm>
#include <functional>
#include <limits>

#include "core/parallel/parallel_for.h"

namespace knn {
namespace {

constexpr double kNoTarget = std::numeric_limits<double>::quiet_NaN();

// The same part of each source.
template <typename Whole, typename Part>
auto Each(std::span<const Whole* const> sources, Part part) {
  std::vector<std::remove_reference_t<std::invoke_result_t<Part, const Whole&>>*> parts;
  parts.reserve(sources.size());
  for (const Whole* source : sources) parts.push_back(&std::invoke(part, *source));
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

Rows Rows::Gather(const Schema& schema, std::span<const Rows* const> sources, std::span<const RowRef> refs) {
  Rows out(schema);
  out.size = refs.size();
  out.vectors = GatherValues(Each(sources, &Rows::vectors), refs, out.width, 0.0F);
  out.numbers = GatherValues(Each(sources, &Rows::numbers), refs, out.width, 0.0);
  for (size_t slot = 0; slot < out.categories.size(); ++slot) {
    const auto categories = [slot](const Rows& rows) -> auto& { return rows.categories[slot]; };
    out.categories[slot] = CodedColumn::Gather(Each(sources, categories), refs);
  }
  out.strings = TextColumn::Gather(Each(sources, &Rows::strings), refs);
  out.sparse = SparseRows::Gather(Each(sources, &Rows::sparse), refs);
  return out;
}

size_t Rows::bytes() const {
  size_t total = BytesOf(vectors) + BytesOf(numbers) + strings.bytes() + sparse.bytes();
  for (const CodedColumn& column : categories) total += column.bytes();
  return total;
}

Points Points::Gather(const Schema& schema, std::span<const Points* const> sources, std::span<const RowRef> refs) {
  Points out(schema);
  out.ids = TextColumn::Gather(Each(sources, &Points::ids), refs);
  out.labels = CodedColumn::Gather(Each(sources, &Points::labels), refs);
  out.targets = GatherValues(Each(sources, &Points::targets), refs, out.target_count, kNoTarget);
  out.weights = GatherValues(Each(sources, &Points::weights), refs, 1, 1.0);
  out.attributes = TextColumn::Gather(Each(sources, &Points::attributes), refs);
  out.rows = Rows::Gather(schema, Each(sources, &Points::rows), refs);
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
  return ids.bytes() + rows.bytes() + labels.bytes() + BytesOf(targets) + BytesOf(weights) + attributes.bytes();
}

}  // namespace knn
