#include "core/search/scan_choice.h"

#include <algorithm>
#include <array>
#include <utility>

#include "core/index/blocks.h"
#include "core/index/kd_tree.h"
#include "core/search/block_finder.h"
#include "core/search/code_finder.h"
#include "core/search/sparse_finder.h"
#include "core/search/trial.h"

namespace knn {
namespace {

// With fewer axes or rows, coding a query costs more than the codes save.
constexpr size_t kCodedAxes = 24;
constexpr size_t kCodedRows = 256;
// Beyond this many axes floats take too much memory, unless codes prune very badly.
constexpr size_t kFloatAxes = 64;
constexpr double kWorthFloats = 4;

constexpr size_t kGridRows = 256;
// A projection is fitted on this many rows, and is tried where there are more.
constexpr size_t kProjectionRows = 4096;
constexpr size_t kProjectedAxes = 4096;
constexpr std::array<size_t, 7> kPrefixSizes = {256, 192, 160, 128, 96, 64, 32};
// Rows are copied, coded and projected this many at a time.
constexpr size_t kBatchRows = 64;

class Coding {
 public:
  explicit Coding(const Embedding& rows) : rows_(rows), frame_(rows), stride_(PaddedAxes(frame_.axes())) {}

  BuiltFinder WithoutPrefix() const { return WithoutPrefix(Encode(nullptr)); }

  // Shortens the prefix while that lessens the work, and drops it unless it saves some.
  BuiltFinder WithBestPrefix() const {
    const Norm norm = frame_.ruler().norm;
    // Both sets of codes stay within two bytes an axis.
    const auto* size = std::ranges::find_if(kPrefixSizes, [&](size_t candidate) {
      return 2 * candidate <= frame_.axes() && stride_ + candidate <= 2 * frame_.axes();
    });
    if ((norm != Norm::kL2 && norm != Norm::kDot) || size == kPrefixSizes.end() || rows_.size() < kProjectionRows ||
        frame_.axes() > kProjectedAxes) {
      return WithoutPrefix();
    }
    Projected projected{.projection = Projection(Sample(kProjectionRows), *size, rounding_),
                        .parts = Buffer<float>(rows_.size() * *size),
                        .squares = Buffer<double>(rows_.size())};
    auto full = std::make_shared<const CodeTable>(Encode(&projected));
    BuiltFinder best = WithoutPrefix(*full);
    double least = CountWork(*best.finder, rows_);
    if (norm == Norm::kL2) {
      Arrange(projected);
      full = std::make_shared<const CodeTable>(full->InOrder(projected.order));
    }
    for (double last = std::numeric_limits<double>::infinity(); size != kPrefixSizes.end(); ++size) {
      std::unique_ptr<const Finder> finder = WithPrefix(projected, *size, full);
      const double work = CountWork(*finder, rows_);
      if (work > std::exchange(last, work)) break;
      if (work < least) best = {.finder = std::move(finder), .order = projected.order};
      least = std::min(least, work);
    }
    return best;
  }

 private:
  struct Projected {
    Projection projection;
    Buffer<float> parts;
    Buffer<double> squares;
    Buffer<uint32_t> order = {};  // Empty for that of the rows.
    std::optional<BlockBoxes> boxes = std::nullopt;
  };

  // The padded copies of some rows.
  Matrix Copy(std::span<const RowRef> refs) const {
    Matrix copy{.axes = stride_, .values = Buffer<float>(refs.size() * stride_, 0)};
    std::vector<double> position(frame_.axes());
    for (size_t i = 0; i < refs.size(); ++i) {
      rows_.Locate(refs[i].row, position);
      frame_.Compact({.rows = &rows_.rows(), .row = refs[i].row, .position = position}, &copy.values[i * stride_]);
    }
    return copy;
  }

  Matrix Sample(size_t count) const { return Copy(Spread(rows_.size(), std::min(count, rows_.size()))); }

  // Also fills in the parts and the squares of `projected`, if it is given.
  CodeTable Encode(Projected* projected) const {
    const Norm norm = frame_.ruler().norm;
    CodeTable table(
        Quantizer(norm, frame_.axes(), rounding_, Sample(norm == Norm::kL1 || norm == Norm::kMax ? kGridRows : 0)),
        rows_.size());
    ParallelFor((rows_.size() + kBatchRows - 1) / kBatchRows, 1024 / stride_, [&](size_t begin, size_t end) {
      for (size_t first = begin * kBatchRows; first < end * kBatchRows; first += kBatchRows) {
        std::vector<RowRef> refs(std::min(kBatchRows, rows_.size() - first));
        for (size_t i = 0; i < refs.size(); ++i) refs[i] = {0, static_cast<uint32_t>(first + i)};
        const Matrix copy = Copy(refs);
        for (size_t i = 0; i < refs.size(); ++i) table.Set(first + i, copy.row(i), 0);
        if (projected == nullptr) continue;
        const Projection& projection = projected->projection;
        projection.Project(copy.row(0), refs.size(), &projected->parts[first * projection.size()],
                           &projected->squares[first]);
      }
    });
    return table;
  }

  // Puts rows whose leading parts are near into the same blocks.
  void Arrange(Projected& projected) const {
    Matrix leading{.axes = BlockBoxes::kAxes, .values = Buffer<float>(rows_.size() * BlockBoxes::kAxes)};
    std::vector<float> errors(rows_.size());
    for (size_t row = 0; row < rows_.size(); ++row) {
      std::copy_n(&projected.parts[row * projected.projection.size()], leading.axes,
                  &leading.values[row * leading.axes]);
      errors[row] = projected.projection.ErrorOfParts(projected.squares[row]);
    }
    projected.order = KdOrder(leading);
    projected.boxes.emplace(leading, errors, projected.order);
  }

  BuiltFinder WithoutPrefix(const CodeTable& full) const {
    return {.finder = std::make_unique<CodeFinder>(frame_, CodeBlocks(full, /*shuffled=*/true), std::nullopt),
            .order = {}};
  }

  std::unique_ptr<const Finder> WithPrefix(const Projected& projected, size_t size,
                                           std::shared_ptr<const CodeTable> full) const {
    CodeFinder::Prefix prefix{.projection = projected.projection, .full = std::move(full), .boxes = projected.boxes};
    prefix.projection.Shorten(size);
    CodeTable table(Quantizer(frame_.ruler().norm, size, 0, Sample(0)), rows_.size());
    ParallelFor(rows_.size(), 1024, [&](size_t begin, size_t end) {
      Buffer<float> values(PaddedAxes(size));
      for (size_t place = begin; place < end; ++place) {
        const size_t row = projected.order.empty() ? place : projected.order[place];
        const float* const parts = &projected.parts[row * projected.projection.size()];
        table.Set(place, values.data(),
                  prefix.projection.WritePrefix(parts, projected.squares[row], size, values.data()));
      }
    });
    return std::make_unique<CodeFinder>(frame_, CodeBlocks(table, /*shuffled=*/!projected.boxes), std::move(prefix));
  }

  const Embedding& rows_;
  Frame frame_;
  size_t stride_;
  float rounding_ = 2 * frame_.rounding();
};

// Dot has no other scan.
bool TakesCodes(const Embedding& rows, size_t fewest_axes) {
  const Norm norm = rows.space().metric().ruler.norm;
  return norm == Norm::kDot ||
         (HasCodeKernels(norm) && rows.space().axis_count() >= fewest_axes && rows.size() >= kCodedRows);
}

}  // namespace

BuiltFinder BuildScan(const Embedding& rows) {
  if (rows.space().schema().is_sparse()) return BuildSparseFinder(rows);
  if (!TakesCodes(rows, kCodedAxes)) return BuildBlockFinder(rows, v1::Index::kFlat);
  BuiltFinder coded = Coding(rows).WithBestPrefix();
  const size_t axes = rows.space().axis_count();
  const auto float_work = static_cast<double>(BlockCount(rows.size()) * axes + 11 * RefiningWork(rows));
  if (rows.space().metric().ruler.norm != Norm::kDot &&
      CountWork(*coded.finder, rows) > (axes > kFloatAxes ? kWorthFloats : 1) * float_work) {
    return BuildBlockFinder(rows, v1::Index::kFlat);
  }
  return coded;
}

BuiltFinder BuildQuickScan(const Embedding& rows) {
  if (rows.space().schema().is_sparse()) return BuildSparseFinder(rows);
  if (!TakesCodes(rows, kFloatAxes + 1)) return BuildBlockFinder(rows, v1::Index::kFlat);
  return Coding(rows).WithoutPrefix();
}

}  // namespace knn
