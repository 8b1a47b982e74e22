#pragma once

#include <span>
#include <vector>

#include "core/data/buffer.h"
#include "core/features/embedding.h"
#include "core/metric/probe.h"

namespace knn {

// How one segment's positions become the float32 copy that its index searches, and how much that can be off by.
//
// The copy is centred on the median and measured in a power of two near the typical spread. Rounding a value then costs
// a fixed share of its distance from the centre, and a row is no farther from the centre than the query is, plus the
// distance between them. So the error bound depends on the query alone, and an outlier widens nobody else's. Immutable.
class Frame {
 public:
  // Keeps a reference to the rows' space.
  explicit Frame(const Embedding& rows);

  size_t axes() const { return center_.size(); }
  Ruler ruler() const { return space_->metric().ruler; }
  // The share of its L1 norm by which a copy may be off.
  float rounding() const { return rounding_; }
  // What a length is multiplied by.
  double per_unit() const { return per_unit_; }
  size_t bytes() const { return BytesOf(center_); }

  // Writes the copy of one row.
  void Compact(const Query& row, float* out) const;

  // How a query's distances read on the copies.
  struct Gauge {
    float limit;      // The length that stands for the distance given.
    float slack = 0;  // How far any length may be off, besides the copies' own error.
  };
  // Writes the copy of a query. Under dot that is not centred, and is of length 1 at most.
  Gauge CompactQuery(const Query& query, double distance, float* out) const;

  // The length on the copies that stands for a distance, or infinity if it is too great to prune by. Not under dot.
  float LimitFor(double distance) const;

  // Tells `probe` how to measure, which is all that finding its home needs.
  void Aim(Probe& probe) const;
  // Readies `probe` for a query whose copy is already in probe.query, and for rows no farther than `distance`.
  void Start(double distance, Probe& probe) const;

  Frame() = default;
  void Transfer(auto& archive) { archive(space_, center_, rounding_, per_unit_); }

 private:
  const Space* space_;
  std::vector<double> center_;
  float rounding_;
  double per_unit_ = 1;
};

}  // namespace knn
