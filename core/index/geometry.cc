#include "core/index/geometry.h"

#include <algorithm>
#include <bit>

#include "core/metric/reference.h"

namespace knn {
namespace {

class FloatGeometry final : public Geometry {
 public:
  FloatGeometry(const Matrix& rows, Ruler ruler) : rows_(rows), ruler_(ruler), ones_(rows.axes, 1) {}

  std::vector<double> Lengths(const Place& from, std::span<const uint32_t> rows) const override {
    std::vector<double> lengths(rows.size());
    ReferenceTotals(ruler_, std::vector<double>(from.begin(), from.end()), ones_, rows_.values.data(), rows,
                    lengths.data());
    for (double& length : lengths) length = ruler_.LengthOf(length);
    return lengths;
  }

  // The mean.
  Place Middle(std::span<const uint32_t> rows) const override {
    std::vector<double> sums(rows_.axes);
    for (const uint32_t row : rows) {
      for (size_t axis = 0; axis < sums.size(); ++axis) sums[axis] += rows_.row(row)[axis];
    }
    for (double& sum : sums) sum /= static_cast<double>(rows.size());
    return {sums.begin(), sums.end()};
  }

  // Along the line between the two.
  std::vector<double> Sides(const Place& from, const Place& to, std::span<const uint32_t> rows) const override {
    std::vector<double> direction(rows_.axes);
    std::vector<double> border(rows_.axes);
    for (size_t axis = 0; axis < rows_.axes; ++axis) {
      direction[axis] = static_cast<double>(to[axis]) - from[axis];
      border[axis] = from[axis] + direction[axis] / 2;
    }
    Normalize(direction);
    std::vector<double> sides(rows.size());
    for (size_t i = 0; i < rows.size(); ++i) {
      const float* const values = rows_.row(rows[i]);
      double total = 0;
      for (size_t axis = 0; axis < rows_.axes; ++axis) total += direction[axis] * (values[axis] - border[axis]);
      sides[i] = total;
    }
    return sides;
  }

 private:
  const Matrix& rows_;
  Ruler ruler_;
  std::vector<double> ones_;
};

class WordGeometry final : public Geometry {
 public:
  WordGeometry(const Matrix& rows, Ruler ruler) : rows_(rows), ruler_(ruler) {}

  std::vector<double> Lengths(const Place& from, std::span<const uint32_t> rows) const override {
    std::vector<double> lengths(rows.size());
    std::ranges::transform(rows, lengths.begin(), [&](uint32_t row) {
      return CountLength(ruler_, std::as_bytes(std::span(from)), std::as_bytes(std::span(rows_.row(row), rows_.axes)));
    });
    return lengths;
  }

  // Each bit as at least half of a sample has it.
  Place Middle(std::span<const uint32_t> rows) const override {
    constexpr size_t kBits = 32;
    const size_t sampled = std::min<size_t>(rows.size(), 64);
    std::vector<uint32_t> counts(rows_.axes * kBits);
    for (size_t i = 0; i < sampled; ++i) {
      const float* const words = rows_.row(rows[i * rows.size() / sampled]);
      for (size_t axis = 0; axis < rows_.axes; ++axis) {
        for (auto rest = std::bit_cast<uint32_t>(words[axis]); rest != 0; rest &= rest - 1) {
          ++counts[axis * kBits + std::countr_zero(rest)];
        }
      }
    }
    Place middle(rows_.axes);
    for (size_t axis = 0; axis < rows_.axes; ++axis) {
      uint32_t word = 0;
      for (size_t bit = 0; bit < kBits; ++bit)
        word |= size_t{2} * counts[axis * kBits + bit] >= sampled ? 1U << bit : 0;
      middle[axis] = std::bit_cast<float>(word);
    }
    return middle;
  }

  std::vector<double> Sides(const Place& from, const Place& to, std::span<const uint32_t> rows) const override {
    std::vector<double> sides = Lengths(from, rows);
    std::ranges::transform(sides, Lengths(to, rows), sides.begin(), std::minus());
    return sides;
  }

 private:
  const Matrix& rows_;
  Ruler ruler_;
};

}  // namespace

std::unique_ptr<const Geometry> Geometry::Of(const Matrix& rows, Ruler ruler) {
  if (IsCount(ruler.norm)) return std::make_unique<WordGeometry>(rows, ruler);
  return std::make_unique<FloatGeometry>(rows, ruler);
}

}  // namespace knn
