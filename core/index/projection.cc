#include "core/index/projection.h"

#include <Eigen/QR>
#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <numeric>

#include "core/data/wide.h"
#include "core/index/blocks.h"
#include "core/index/quantizer.h"
#include "core/parallel/parallel_for.h"

namespace knn {
namespace {

using Rows = Eigen::Matrix<float, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

constexpr int kIterations = 3;

Eigen::Map<const Rows> View(const Matrix& matrix) {
  return {matrix.values.data(), static_cast<Eigen::Index>(matrix.size()), static_cast<Eigen::Index>(matrix.axes)};
}

template <typename Expression>
Matrix Store(const Expression& rows) {
  Matrix matrix{.axes = static_cast<size_t>(rows.cols()), .values = Buffer<float>(rows.size())};
  Eigen::Map<Rows>(matrix.values.data(), rows.rows(), rows.cols()) = rows;
  return matrix;
}

// The product of each row of `a` with each of `b`. The kernel is many times as fast as Eigen's portable one.
Matrix Products(const Matrix& a, const Matrix& b) {
  const Buffer<float> blocks = ToBlocks(b, {});
  Matrix out{.axes = b.size(), .values = Buffer<float>(a.size() * b.size())};
  ParallelFor(a.size(), 64, [&](size_t begin, size_t end) {
    CodeKernelsFor(Norm::kL2).multiply(blocks.data(), b.size() / kBlockRows, a.axes, a.row(begin), a.axes, end - begin,
                                       &out.values[begin * b.size()]);
  });
  return out;
}

// Orthonormal rows, of which the first n span the first n columns given, whatever their rank.
Matrix Orthonormalize(const Matrix& columns) {
  const Eigen::HouseholderQR<Eigen::MatrixXd> qr(View(columns).cast<double>());
  const Eigen::MatrixXd basis = qr.householderQ() * Eigen::MatrixXd::Identity(qr.rows(), qr.cols());
  return Store(basis.transpose().cast<float>());
}

// The rows in units of a typical length, and none much longer, so that an outlier claims no direction.
Matrix Tame(const Matrix& sample) {
  const Eigen::VectorXd lengths = View(sample).cast<double>().rowwise().norm();
  Eigen::VectorXd sorted = lengths;
  std::sort(sorted.begin(), sorted.end());
  const double longest = std::max(sorted[sorted.size() * 7 / 8], 1e-30);
  return Store(lengths.cwiseMax(longest).cwiseInverse().cast<float>().asDiagonal() * View(sample));
}

}  // namespace

KNN_WIDE double SquaredLength(std::span<const float> values) {
  std::array<double, 32> sums{};
  size_t first = 0;
  for (; first + sums.size() <= values.size(); first += sums.size()) {
    for (size_t i = 0; i < sums.size(); ++i) sums[i] += double{values[first + i]} * values[first + i];
  }
  for (size_t i = 0; first + i < values.size(); ++i) sums[i] += double{values[first + i]} * values[first + i];
  return std::reduce(sums.begin(), sums.end());
}

// By subspace iteration. How well it converges affects only how much a prefix prunes.
Projection::Projection(const Matrix& sample, size_t size, float rounding)
    : axes_(sample.axes),
      size_(size),
      error_(static_cast<double>(ProductRoundings(axes_) + 2) * 0x1p-24 * std::sqrt(static_cast<double>(size)) +
             rounding * std::sqrt(static_cast<double>(axes_))) {
  const Matrix rows = Tame(sample);
  const Matrix columns = Store(View(rows).transpose());
  Matrix directions = Store(View(rows).topRows(size));
  for (int i = 0; i < kIterations; ++i) {
    directions = Orthonormalize(Products(columns, Store(View(Products(rows, directions)).transpose())));
  }
  blocks_ = ToBlocks(directions, {});
}

Matrix Projection::directions() const {
  Matrix rows{.axes = axes_, .values = Buffer<float>(size_ * axes_)};
  for (size_t row = 0; row < size_; ++row) {
    for (size_t axis = 0; axis < axes_; ++axis) {
      rows.values[row * axes_ + axis] = blocks_[(row / kBlockRows * axes_ + axis) * kBlockRows + row % kBlockRows];
    }
  }
  return rows;
}

void Projection::Shorten(size_t size) {
  size_ = size;
  blocks_.resize(size * axes_);
  blocks_.shrink_to_fit();
}

void Projection::Project(const float* rows, size_t count, float* parts, double* squares) const {
  CodeKernelsFor(Norm::kL2).multiply(blocks_.data(), size_ / kBlockRows, axes_, rows, axes_, count, parts);
  for (size_t i = 0; i < count; ++i) {
    squares[i] = SquaredLength({rows + i * axes_, axes_});
  }
}

float Projection::ErrorOfParts(double squares) const {
  const double length = std::sqrt(squares);
  return length < Quantizer::kWild ? static_cast<float>(error_ * length) : std::numeric_limits<float>::infinity();
}

float Projection::WritePrefix(const float* parts, double squares, size_t size, float* prefix) const {
  const float error = ErrorOfParts(squares);
  std::fill(std::copy_n(parts, std::isfinite(error) ? size : 0, prefix), prefix + PaddedAxes(size), 0);
  if (!std::isfinite(error)) return error;
  const double left = squares - SquaredLength({parts, size - 1});
  const double doubt = 2.5 * error_ * squares;
  const double least = std::sqrt(std::max(left - doubt, 0.0));
  const double most = std::sqrt(std::max(left + doubt, 0.0));
  prefix[size - 1] = static_cast<float>((least + most) / 2);
  return static_cast<float>(std::hypot(error, (most - least) / 2) * 1.01);
}

}  // namespace knn
