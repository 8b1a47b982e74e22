// Byte codes for looking rows up one by one, as the approximate indexes do.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "core/features/frame.h"
#include "core/index/code_table.h"
#include "core/index/projection.h"
#include "core/index/sieve.h"
#include "core/search/finder.h"

namespace knn {

struct CodedRows {
  struct Prefixes {
    void Transfer(auto& archive) { archive(projection, table); }

    Projection projection;
    CodeTable table;
  };

  size_t bytes() const {
    return frame.bytes() + full.bytes() + (prefixes ? prefixes->projection.bytes() + prefixes->table.bytes() : 0);
  }
  void Transfer(auto& archive) { archive(frame, full, prefixes); }

  Frame frame;
  CodeTable full;
  std::optional<Prefixes> prefixes = std::nullopt;
};

// Some queries in the codes of such rows. Not thread-safe.
class CodedQueries {
 public:
  // For up to `most` queries at a time. The rows must outlive them.
  CodedQueries(const CodedRows& rows, size_t most);

  // Replaces the queries.
  void Encode(std::span<const Ask> asks);

  const Frame::Gauge& gauge(size_t i) const { return entries_[i].gauge; }
  // Its padded copy.
  const float* values(size_t i) const { return &values_[i * stride_]; }
  const CodeProbe& full(size_t i) const { return entries_[i].full; }

  // Those of `rows` that may be within a length of query i, until the next call for it. With `by_prefix`, rows that
  // their prefix rules out are not looked up in full.
  std::span<const CodeHit> Rescan(size_t i, std::span<const uint32_t> rows, float limit, bool by_prefix);
  // Offers one of those hits under the number `row`.
  void Offer(size_t i, const CodeHit& hit, uint32_t row, Sieve& sieve) const {
    sieve.Offer(norm_, {row, hit.score, hit.error}, entries_[i].gauge.slack,
                entries_[i].excess + rows_.full.excess(hit.row));
  }
  // The share of their bound by which the full codes are off for a row, given query i and its true distance.
  float ErrorShare(size_t i, const Query& query, uint32_t row, double distance);

 private:
  struct Entry {
    Frame::Gauge gauge{};
    float excess = 0;
    CodeProbe full;
    CodeProbe prefix;  // Has no quads until it is needed.
  };

  void EncodePrefix(size_t i);

  const CodedRows& rows_;
  Norm norm_;
  const CodeKernels& kernels_;
  size_t stride_;
  size_t prefix_stride_;
  Buffer<float> values_;
  Buffer<float> parts_;  // And then a prefix.
  Buffer<uint32_t> quads_;
  std::vector<Entry> entries_;
};

}  // namespace knn
