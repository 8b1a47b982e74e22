#include "core/search/coded_rows.h"

#include <algorithm>
#include <cmath>
#include <limits>

namespace knn {

CodedQueries::CodedQueries(const CodedRows& rows, size_t most)
    : rows_(rows),
      norm_(rows.frame.ruler().norm),
      kernels_(CodeKernelsFor(norm_)),
      stride_(PaddedAxes(rows.frame.axes())),
      prefix_stride_(rows.prefixes ? PaddedAxes(rows.prefixes->projection.size()) : 0),
      values_(most * stride_),
      quads_(most * (stride_ + prefix_stride_) / 4),
      entries_(most) {}

void CodedQueries::Encode(std::span<const Ask> asks) {
  for (size_t i = 0; i < asks.size(); ++i) {
    Entry& entry = entries_[i];
    std::fill_n(&values_[(i + 1) * stride_ - kCacheLine], kCacheLine, 0);
    entry.gauge = rows_.frame.CompactQuery(asks[i].query, asks[i].bound, &values_[i * stride_]);
    entry.excess = rows_.full.quantizer().EncodeQuery(values(i), 0, &quads_[i * stride_ / 4], entry.full);
    entry.prefix.quads = nullptr;
  }
}

void CodedQueries::EncodePrefix(size_t i) {
  const auto& [projection, table] = *rows_.prefixes;
  parts_.resize(2 * prefix_stride_);
  double squares = 0;
  projection.Project(values(i), 1, parts_.data(), &squares);
  const float error = projection.WritePrefix(parts_.data(), squares, projection.size(), &parts_[prefix_stride_]);
  table.quantizer().EncodeQuery(&parts_[prefix_stride_], error,
                                &quads_[(entries_.size() * stride_ + i * prefix_stride_) / 4], entries_[i].prefix);
}

std::span<const CodeHit> CodedQueries::Rescan(size_t i, std::span<const uint32_t> rows, float limit, bool by_prefix) {
  Entry& entry = entries_[i];
  by_prefix = by_prefix && rows_.prefixes;
  if (by_prefix && entry.prefix.quads == nullptr) EncodePrefix(i);
  entry.full.limit = entry.prefix.limit = Widen(limit + entry.gauge.slack);
  entry.full.hits.clear();
  entry.full.hits.reserve(rows.size());
  if (by_prefix) {
    rows_.prefixes->table.Rescan(kernels_, rows, entry.prefix);
    rows_.full.Rescan(kernels_, entry.prefix, entry.full);
  } else {
    rows_.full.Rescan(kernels_, rows, entry.full);
  }
  return entry.full.hits;
}

float CodedQueries::ErrorShare(size_t i, const Query& query, uint32_t row, double distance) {
  // This writes the same copy again.
  const float length = rows_.frame.CompactQuery(query, distance, &values_[i * stride_]).limit;
  const CodeHit hit = Rescan(i, {&row, 1}, std::numeric_limits<float>::infinity(), /*by_prefix=*/false).front();
  const float share =
      std::abs(Ruler{norm_}.LengthOf(norm_ == Norm::kL2 ? std::max(hit.score, 0.0F) : hit.score) - length) / hit.error;
  return share < 1 ? share : 1;
}

}  // namespace knn
