#pragma once

#include <span>

#include "core/index/index.h"

namespace knn {

double SquaredLength(std::span<const float> values);

// Orthonormal directions along which some rows vary the most, the greatest first.
//
// A row's prefix of size n is its parts along the first n - 1 directions, and then the length of all that is left. Two
// prefixes are never farther apart than their rows, and their product is never less. Immutable.
class Projection {
 public:
  // `size` is a multiple of 32, and no more than the sample has rows or axes. `rounding` is as for a Quantizer.
  Projection(const Matrix& sample, size_t size, float rounding);

  size_t size() const { return size_; }
  size_t bytes() const { return BytesOf(blocks_); }

  // A row for each.
  Matrix directions() const;

  // Keeps only the first directions.
  void Shorten(size_t size);

  // For each of `count` consecutive rows, writes its size() parts and its squared length.
  void Project(const float* rows, size_t count, float* parts, double* squares) const;

  // The length by which a row's parts may be off. It is infinite if they cannot be used.
  float ErrorOfParts(double squares) const;
  // Writes a row's prefix, padded, from what Project wrote. Returns the length by which it may be off.
  float WritePrefix(const float* parts, double squares, size_t size, float* prefix) const;

  Projection() = default;
  void Transfer(auto& archive) { archive(axes_, size_, error_, blocks_); }

 private:
  size_t axes_;
  size_t size_;
  double error_;  // The parts are off by at most this share of a row's length.
  Buffer<float> blocks_;
};

}  // namespace knn
