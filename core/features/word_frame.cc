#include "core/features/word_frame.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <vector>

namespace knn {
namespace {

constexpr size_t kWordBits = 32;

size_t WordCount(size_t bits) { return (bits + kWordBits - 1) / kWordBits; }

}  // namespace

WordFrame::WordFrame(const Embedding& rows)
    : ruler_(rows.space().metric().ruler), has_positions_(rows.space().has_positions()) {
  const Space& space = rows.space();
  if (has_positions_ && ruler_.norm == Norm::kHamming) {
    std::vector<double> position(space.axis_count());
    for (size_t row = 0; row < rows.size(); ++row) {
      rows.Locate(row, position);
      for (const double value : position) codes_.try_emplace(value, codes_.size());
    }
    ruler_.planes = std::bit_width(codes_.size());
  }
  words_ = ruler_.planes * WordCount(has_positions_ ? space.axis_count() : space.schema().length());
}

uint32_t WordFrame::CodeOf(double value) const {
  if (ruler_.norm == Norm::kJaccard) return value == 0 ? 0 : 1;
  const auto found = codes_.find(value);
  return found == codes_.end() ? codes_.size() : found->second;
}

void WordFrame::Compact(const Query& row, float* out) const {
  if (!has_positions_) {
    const std::string_view packed = row.rows->strings[row.row];
    out[words_ - 1] = 0;
    std::memcpy(out, packed.data(), packed.size());
    return;
  }
  for (size_t first = 0; first < row.position.size(); first += kWordBits, out += ruler_.planes) {
    std::array<uint32_t, kWordBits> planes{};
    for (size_t bit = 0; bit < std::min(kWordBits, row.position.size() - first); ++bit) {
      const uint32_t code = CodeOf(row.position[first + bit]);
      for (size_t plane = 0; plane < ruler_.planes; ++plane) planes[plane] |= (code >> plane & 1) << bit;
    }
    std::memcpy(out, planes.data(), ruler_.planes * sizeof(uint32_t));
  }
}

// Only jaccard's quotients, and a tree's differences of them, are rounded.
void WordFrame::Aim(Probe& probe) const {
  probe.ruler = ruler_;
  probe.growth = 1 + 0x1p-20F;
  probe.slack = Probe::kUnderflow;
}

void WordFrame::Start(double distance, Probe& probe) const {
  Aim(probe);
  probe.Start(static_cast<float>(std::min<double>(distance, Probe::kFar)));
}

}  // namespace knn
