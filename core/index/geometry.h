#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "core/index/index.h"

namespace knn {

// What the ball and VP trees need to know of a matrix's rows, be they floats or words. Thread-safe.
class Geometry {
 public:
  // A row, or a place among the rows in the same form.
  using Place = std::vector<float>;

  // The matrix must outlive the geometry.
  static std::unique_ptr<const Geometry> Of(const Matrix& rows, Ruler ruler);

  virtual ~Geometry() = default;

  // None overflows a float32.
  virtual std::vector<double> Lengths(const Place& from, std::span<const uint32_t> rows) const = 0;
  virtual Place Middle(std::span<const uint32_t> rows) const = 0;
  // How far each row is past the border between two places: below 0 on the side of `from`.
  virtual std::vector<double> Sides(const Place& from, const Place& to, std::span<const uint32_t> rows) const = 0;
};

}  // namespace knn
