#include "core/index/graph/node_table.h"

#include <utility>

namespace knn {

NodeTable::NodeTable(const CodeTable& codes)
    : norm_(codes.quantizer().norm()), kernels_(&CodeKernelsFor(norm_)), rows_(codes.rows()), size_(codes.size()) {}

NodeTable::NodeTable(Norm norm, const Matrix& floats)
    : norm_(norm),
      kernels_(&CodeKernelsFor(norm_)),
      rows_{.words = reinterpret_cast<const uint32_t*>(floats.values.data()), .stride = floats.axes, .coded = nullptr},
      size_(floats.size()) {}

Sight NodeTable::SightOf(const CodeProbe& codes, const float* floats) const {
  if (rows_.coded == nullptr)
    return {.kernel = kernels_->score_floats, .words = reinterpret_cast<const uint32_t*>(floats)};
  return {.kernel = kernels_->score, .words = codes.quads, .first_match = codes.first_match, .coded = codes.coded};
}

Sight NodeTable::Scale(Sight sight, size_t axis, float factor, Buffer<uint32_t>& room) const {
  room.assign(sight.words, sight.words + rows_.stride);
  int8_t& code = reinterpret_cast<int8_t*>(room.data())[axis];
  const auto scaled = static_cast<int8_t>(factor * static_cast<float>(code));
  sight.first_match += 128 * (std::exchange(code, scaled) - scaled);
  sight.words = room.data();
  return sight;
}

Sight NodeTable::SightOf(uint32_t node, Buffer<uint32_t>& room) const {
  const uint32_t* const words = rows_.words + node * rows_.stride;
  if (rows_.coded == nullptr) {
    return {.kernel = (norm_ == Norm::kDot && !by_products_ ? CodeKernelsFor(Norm::kL2) : *kernels_).score_floats,
            .words = words};
  }
  Sight sight{
      .kernel = by_products_ ? kernels_->score : kernels_->score_apart, .words = words, .coded = rows_.coded[node]};
  if (norm_ == Norm::kL1) {
    sight.coded.step = -2;
    return sight;
  }
  room.resize(rows_.stride);
  sight.words = room.data();
  const Rounding rounding = kernels_->to_query({words, rows_.stride}, room.data());
  const float step = sight.coded.step * (kernels_->query_range < 127 ? 2.0F : 1.0F);
  sight.first_match = -128 * rounding.sum;
  sight.coded = by_products_ ? Coded{.step = -step}
                             : Coded{.step = -2 * step, .bias = step * (step * static_cast<float>(rounding.squares))};
  return sight;
}

}  // namespace knn
