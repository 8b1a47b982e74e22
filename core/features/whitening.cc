#include "core/features/whitening.h"

#include <Eigen/Cholesky>
#include <Eigen/Eigenvalues>
#include <algorithm>
#include <limits>
#include <numeric>

#include "core/data/status.h"

namespace knn {
namespace {

using Eigen::Index;
using Eigen::MatrixXd;
using Eigen::VectorXd;

// An eigenvalue of the correlations below this share of the largest, times the axes, is rounding and not variance. That
// also bounds the error of whitening, which Frame allows for.
constexpr double kSingular = 32 * std::numeric_limits<double>::epsilon();
// An axis with less deviation counts as constant, which keeps every product with the matrix finite.
constexpr double kLeastDeviation = 1e-140;

// `covariance` is of values that were divided by `units`. The test for singularity is on the correlations, so that it
// does not depend on the axes' scales.
Whitening Whiten(const MatrixXd& covariance, const VectorXd& units) {
  const Index axes = units.size();
  VectorXd per_deviation(axes);
  VectorXd column_factors(axes);
  for (Index axis = 0; axis < axes; ++axis) {
    const double deviation = std::sqrt(covariance(axis, axis));
    const bool varies = deviation * units[axis] >= kLeastDeviation;
    per_deviation[axis] = varies ? 1 / deviation : 0;
    column_factors[axis] = varies ? 1 / (deviation * units[axis]) : 1;
  }
  MatrixXd correlation = per_deviation.asDiagonal() * covariance * per_deviation.asDiagonal();

  Whitening whitening;
  const Eigen::SelfAdjointEigenSolver<MatrixXd> spectrum(correlation);
  const double noise = kSingular * static_cast<double>(axes) * spectrum.eigenvalues()[axes - 1];
  for (Index i = 0; i < axes && !(spectrum.eigenvalues()[i] > noise); ++i) {
    correlation.noalias() += spectrum.eigenvectors().col(i) * spectrum.eigenvectors().col(i).transpose();
    whitening.regularized = true;
  }
  const MatrixXd inverse = correlation.llt().matrixL().solve(MatrixXd::Identity(axes, axes));
  for (Index row = 0; row < axes; ++row) {
    for (Index column = 0; column <= row; ++column)
      whitening.triangle.push_back(inverse(row, column) * column_factors[column]);
  }
  return whitening;
}

}  // namespace

absl::StatusOr<Whitening> WhitenCovariance(std::span<const double> covariance, size_t axes) {
  if (covariance.size() != axes * axes) {
    return Invalid("the covariance has {} values; expected {} by {}", covariance.size(), axes, axes);
  }
  const MatrixXd matrix = Eigen::Map<const MatrixXd>(covariance.data(), axes, axes);
  if (!matrix.allFinite()) return Invalid("the covariance has a value that is not finite");
  for (size_t row = 0; row < axes; ++row) {
    if (!(matrix(row, row) > 0))
      return Invalid("the variance in row {} is {}; expected above 0", row, matrix(row, row));
    for (size_t column = 0; column < row; ++column) {
      const double scale = std::sqrt(matrix(row, row)) * std::sqrt(matrix(column, column));
      if (std::abs(matrix(row, column) - matrix(column, row)) > 1e-9 * scale) {
        return Invalid("the covariance is not symmetric at row {}, column {}", row, column);
      }
      if (std::abs(matrix(row, column)) > scale) return Invalid("the covariance is not positive definite");
    }
  }
  Whitening whitening = Whiten(matrix, VectorXd::Ones(axes));
  if (whitening.regularized) return Invalid("the covariance is singular or not positive definite");
  return whitening;
}

Whitening WhitenSample(std::span<double> rows, size_t axes) {
  const size_t count = rows.size() / axes;
  const auto row = [&](size_t i) { return rows.subspan(i * axes, axes); };
  std::vector<size_t> order(count);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, [&](size_t a, size_t b) { return std::ranges::lexicographical_compare(row(a), row(b)); });

  // One column per row. Measured from a row and in units of each axis's reach, sums neither cancel nor overflow.
  Eigen::Map<MatrixXd> sample(rows.data(), axes, count);
  VectorXd units = VectorXd::Ones(axes);
  MatrixXd covariance = MatrixXd::Zero(axes, axes);
  if (count < 2) return Whiten(covariance, units);
  sample.colwise() -= VectorXd(sample.col(order[count / 2]));
  units = sample.cwiseAbs().rowwise().maxCoeff().cwiseMax(kLeastDeviation);
  sample.array().colwise() /= units.array();
  VectorXd mean = VectorXd::Zero(axes);
  for (const size_t i : order) mean += sample.col(i);
  mean /= static_cast<double>(count);

  constexpr size_t kBlock = 256;
  for (size_t first = 0; first < count; first += kBlock) {
    MatrixXd block(axes, std::min(kBlock, count - first));
    for (Index i = 0; i < block.cols(); ++i) block.col(i) = sample.col(order[first + i]) - mean;
    covariance.noalias() += block * block.transpose();
  }
  return Whiten(covariance / static_cast<double>(count - 1), units);
}

}  // namespace knn
