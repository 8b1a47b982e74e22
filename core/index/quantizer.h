#pragma once

#include <span>

#include "core/index/index.h"
#include "core/metric/code_kernels.h"

namespace knn {

// Turns padded rows of floats into a byte for each axis, with a radius that covers all that is lost: by the triangle
// inequality, the length between two rows is that between their codes, give or take the two radii. The radii also cover
// the kernels' own rounding.
//
// Under kL2 and kDot each row has its own step, so an outlier widens no other's radius. Under kL1 and kMax codes are
// compared directly, so all rows share one grid, and a value outside it is brought to its edge. That never lengthens a
// gap, so what it loses, the excess, counts only toward an upper bound. Immutable.
class Quantizer {
 public:
  // From here up a value may overflow a score, so its row gets an infinite radius.
  static constexpr float kWild = 1e15F;

  struct Result {
    Coded coded;
    float excess = 0;
  };

  // `sample` holds padded rows, and is needed only under kL1 and kMax. Each value may be off by `rounding` times the
  // L1 norm of its row.
  Quantizer(Norm norm, size_t axes, float rounding, const Matrix& sample);

  Norm norm() const { return norm_; }
  size_t axes() const { return axes_; }
  bool has_grid() const { return !lows_.empty(); }

  // `error` is a length by which the row is off already. Each writes PaddedAxes(axes()) codes.
  Result EncodeRow(const float* values, float error, uint32_t* quads) const;
  // Under kDot, the query's length is 1 at most. Returns its excess.
  float EncodeQuery(const float* values, float error, uint32_t* quads, CodeProbe& probe) const;

  Quantizer() = default;
  void Transfer(auto& archive) { archive(norm_, axes_, rounding_, lows_, step_, grid_reach_); }

 private:
  void FitGrid(const Matrix& sample);
  Result OnGrid(const float* values, uint32_t* quads) const;
  Result OnOwnStep(const float* values, int range, int32_t zero, uint32_t* quads, int32_t& sum) const;

  Norm norm_;
  size_t axes_;
  float rounding_;
  Buffer<float> lows_;
  float step_ = 1;
  float grid_reach_ = 0;  // No row that is within the grid has a greater L1 norm.
};

}  // namespace knn
