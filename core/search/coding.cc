#include "core/search/coding.h"

#include <algorithm>
#include <numeric>
#include <vector>

#include "core/search/trial.h"

namespace knn {
namespace {

constexpr size_t kGridRows = 256;
// A projection is fitted on this many rows, and is tried where there are more.
constexpr size_t kProjectionRows = 4096;
constexpr size_t kProjectedAxes = 4096;
constexpr size_t kBatchRows = 64;

}  // namespace

bool Coding::CanProject() const {
  const Norm norm = frame_.ruler().norm;
  return (norm == Norm::kL2 || norm == Norm::kDot) && rows_.size() >= kProjectionRows &&
         frame_.axes() <= kProjectedAxes;
}

bool Coding::CanProject(size_t size) const {
  return CanProject() && 2 * size <= frame_.axes() && stride_ + size <= 2 * frame_.axes();
}

Coding::Projected Coding::FitProjection(size_t size) const {
  return {.projection = Projection(Sample(kProjectionRows), size, rounding_),
          .parts = Buffer<float>(rows_.size() * size),
          .squares = Buffer<double>(rows_.size())};
}

CodeTable Coding::Encode(Projected* projected) const {
  const Norm norm = frame_.ruler().norm;
  CodeTable table(
      Quantizer(norm, frame_.axes(), rounding_, Sample(norm == Norm::kL1 || norm == Norm::kMax ? kGridRows : 0)),
      rows_.size());
  ParallelFor((rows_.size() + kBatchRows - 1) / kBatchRows, 1024 / stride_, [&](size_t begin, size_t end) {
    for (size_t first = begin * kBatchRows; first < end * kBatchRows; first += kBatchRows) {
      std::vector<uint32_t> some(std::min(kBatchRows, rows_.size() - first));
      std::iota(some.begin(), some.end(), first);
      const Matrix copy = Copy(some, stride_);
      for (size_t i = 0; i < some.size(); ++i) table.Set(first + i, copy.row(i), 0);
      if (projected == nullptr) continue;
      const Projection& projection = projected->projection;
      projection.Project(copy.row(0), some.size(), &projected->parts[first * projection.size()],
                         &projected->squares[first]);
    }
  });
  return table;
}

CodeTable Coding::EncodePrefixes(const Projected& projected, size_t size, std::span<const uint32_t> order) const {
  CodeTable table(Quantizer(frame_.ruler().norm, size, 0, Sample(0)), order.empty() ? rows_.size() : order.size());
  ParallelFor(table.size(), 1024, [&](size_t begin, size_t end) {
    Buffer<float> values(PaddedAxes(size));
    for (size_t place = begin; place < end; ++place) {
      const size_t row = order.empty() ? place : order[place];
      const float error =
          projected.projection.WritePrefix(projected.parts_of(row), projected.squares[row], size, values.data());
      table.Set(place, values.data(), error);
    }
  });
  return table;
}

Matrix Coding::Copy(std::span<const uint32_t> rows, size_t stride) const {
  Matrix copy{.axes = stride, .values = Buffer<float>(rows.size() * stride, 0)};
  ParallelFor(rows.size(), (size_t{1} << 18) / stride, [&](size_t begin, size_t end) {
    std::vector<double> position(frame_.axes());
    for (size_t i = begin; i < end; ++i)
      frame_.Compact(rows_.LocateStored(rows[i], position), &copy.values[i * stride]);
  });
  return copy;
}

Matrix Coding::Sample(size_t count) const {
  std::vector<uint32_t> some(std::min(count, rows_.size()));
  std::ranges::transform(Spread(rows_.size(), some.size()), some.begin(), &RowRef::row);
  return Copy(some, stride_);
}

}  // namespace knn
