#pragma once

#include <span>

#include "core/features/frame.h"
#include "core/index/code_table.h"
#include "core/index/projection.h"

namespace knn {

// Turns a segment's rows into byte codes, a few at a time, so that no float copy of them all is made.
class Coding {
 public:
  // With fewer axes, coding a query costs more than the codes save.
  static constexpr size_t kFewestAxes = 24;

  // A projection, and what it makes of each row.
  struct Projected {
    const float* parts_of(size_t row) const { return &parts[row * projection.size()]; }

    Projection projection;
    Buffer<float> parts;
    Buffer<double> squares;
  };

  // There is at least one row, and they must outlive the coding. Their ruler has code kernels.
  explicit Coding(const Embedding& rows) : rows_(rows), frame_(rows), stride_(PaddedAxes(frame_.axes())) {}

  const Frame& frame() const { return frame_; }

  // Whether the rows suit a projection.
  bool CanProject() const;
  // Whether they suit a prefix of this size. Both sets of codes then stay within two bytes an axis.
  bool CanProject(size_t size) const;
  // Leaves the rows to Encode.
  Projected FitProjection(size_t size) const;

  // Also projects the rows, if `projected` is given.
  CodeTable Encode(Projected* projected) const;
  // Of the rows in `order`, or of all if that is empty.
  CodeTable EncodePrefixes(const Projected& projected, size_t size, std::span<const uint32_t> order) const;

  // The copies of some rows, filled up with zeros to `stride` floats.
  Matrix Copy(std::span<const uint32_t> rows, size_t stride) const;

 private:
  Matrix Sample(size_t count) const;

  const Embedding& rows_;
  Frame frame_;
  size_t stride_;
  float rounding_ = 2 * frame_.rounding();
};

}  // namespace knn
