#pragma once

#include <cstdint>

#include "absl/container/flat_hash_map.h"
#include "core/features/embedding.h"
#include "core/metric/probe.h"

namespace knn {

// What Frame is under the norms, for hamming and jaccard: how one segment's rows become the words that its index
// searches, laid out as Ruler describes. Nothing is lost, so counts on the copy are exact. Immutable.
class WordFrame {
 public:
  explicit WordFrame(const Embedding& rows);

  // The words in a row's copy.
  size_t axes() const { return words_; }
  Ruler ruler() const { return ruler_; }
  size_t bytes() const { return codes_.capacity() * sizeof(Codes::value_type); }

  // As in Frame.
  void Compact(const Query& row, float* out) const;
  void Aim(Probe& probe) const;
  void Start(double distance, Probe& probe) const;

  WordFrame() = default;
  void Transfer(auto& archive) { archive(ruler_, has_positions_, words_, codes_); }

 private:
  using Codes = absl::flat_hash_map<double, uint32_t>;

  uint32_t CodeOf(double value) const;

  Ruler ruler_;
  bool has_positions_;
  size_t words_;
  Codes codes_;  // Under hamming, of each value that the rows' positions hold. Any other gets the next code.
};

}  // namespace knn
