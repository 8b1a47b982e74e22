#include "core/search/scan_choice.h"

#include <algorithm>
#include <array>
#include <utility>

#include "core/index/blocks.h"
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

  std::unique_ptr<const Finder> WithoutPrefix() const { return WithoutPrefix(*Encode(nullptr)); }

  // Shortens the prefix while that lessens the work, and drops it unless it saves some.
  std::unique_ptr<const Finder> WithBestPrefix() const {
    const Norm norm = frame_.ruler().norm;
    // Both sets of codes stay within two bytes an axis.
    const auto* size = std::ranges::find_if(kPrefixSizes, [&](size_t candidate) {
      return 2 * candidate <= frame_.axes() && stride_ + candidate <= 2 * frame_.axes();
    });
    if ((norm != Norm::kL2 && norm != Norm::kDot) || size == kPrefixSizes.end() || rows_.size() < kProjectionRows ||
        frame_.axes() > kProjectedAxes) {
      return WithoutPrefix();
    }
    Projected projected{.projection = Projection(Sample(kProjectionRows), *size),
                        .parts = Buffer<float>(rows_.size() * *size),
                        .squares = Buffer<double>(rows_.size())};
    const std::shared_ptr<const CodeTable> full = Encode(&projected);
    std::unique_ptr<const Finder> best = WithoutPrefix(*full);
    double least = CountWork(*best, rows_);
    for (double last = std::numeric_limits<double>::infinity(); size != kPrefixSizes.end(); ++size) {
      std::unique_ptr<const Finder> finder = WithPrefix(projected, *size, full);
      const double work = CountWork(*finder, rows_);
      if (work > std::exchange(last, work)) break;
      if (work < least) best = std::move(finder);
      least = std::min(least, work);
    }
    return best;
  }

 private:
  struct Projected {
    Projection projection;
    Buffer<float> parts;
    Buffer<double> squares;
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

  Quantizer QuantizerFor(size_t axes) const {
    const Norm norm = frame_.ruler().norm;
    // A prefix is off by as much as its whole row.
    const float rounding =
        2 * frame_.rounding() * std::sqrt(static_cast<float>(frame_.axes()) / static_cast<float>(axes));
    return {norm, axes, rounding, Sample(norm == Norm::kL1 || norm == Norm::kMax ? kGridRows : 0)};
  }

  // Also fills in `projected`, if it is given.
  std::shared_ptr<const CodeTable> Encode(Projected* projected) const {
    auto table = std::make_shared<CodeTable>(QuantizerFor(frame_.axes()), rows_.size());
    ParallelFor((rows_.size() + kBatchRows - 1) / kBatchRows, 1024 / stride_, [&](size_t begin, size_t end) {
      for (size_t first = begin * kBatchRows; first < end * kBatchRows; first += kBatchRows) {
        std::vector<RowRef> refs(std::min(kBatchRows, rows_.size() - first));
        for (size_t i = 0; i < refs.size(); ++i) refs[i] = {0, static_cast<uint32_t>(first + i)};
        const Matrix copy = Copy(refs);
        for (size_t i = 0; i < refs.size(); ++i) table->Set(first + i, copy.row(i), 0);
        if (projected == nullptr) continue;
        const Projection& projection = projected->projection;
        projection.Project(copy.row(0), refs.size(), &projected->parts[first * projection.size()],
                           &projected->squares[first]);
      }
    });
    return table;
  }

  std::unique_ptr<const Finder> WithoutPrefix(const CodeTable& full) const {
    return std::make_unique<CodeFinder>(frame_, CodeBlocks(full), std::nullopt);
  }

  std::unique_ptr<const Finder> WithPrefix(const Projected& projected, size_t size,
                                           std::shared_ptr<const CodeTable> full) const {
    CodeFinder::Prefix prefix{.projection = projected.projection, .full = std::move(full)};
    prefix.projection.Shorten(size);
    CodeTable table(QuantizerFor(size), rows_.size());
    ParallelFor(rows_.size(), 1024, [&](size_t begin, size_t end) {
      Buffer<float> values(PaddedAxes(size));
      for (size_t row = begin; row < end; ++row) {
        const float* const parts = &projected.parts[row * projected.projection.size()];
        table.Set(row, values.data(),
                  prefix.projection.WritePrefix(parts, projected.squares[row], size, values.data()));
      }
    });
    return std::make_unique<CodeFinder>(frame_, CodeBlocks(table), std::move(prefix));
  }

  const Embedding& rows_;
  Frame frame_;
  size_t stride_;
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
  std::unique_ptr<const Finder> coded = Coding(rows).WithBestPrefix();
  const size_t axes = rows.space().axis_count();
  const auto float_work = static_cast<double>(BlockCount(rows.size()) * axes + 11 * RefiningWork(rows));
  if (rows.space().metric().ruler.norm != Norm::kDot &&
      CountWork(*coded, rows) > (axes > kFloatAxes ? kWorthFloats : 1) * float_work) {
    return BuildBlockFinder(rows, v1::Index::kFlat);
  }
  return {.finder = std::move(coded), .order = {}};
}

BuiltFinder BuildQuickScan(const Embedding& rows) {
  if (rows.space().schema().is_sparse()) return BuildSparseFinder(rows);
  if (!TakesCodes(rows, kFloatAxes + 1)) return BuildBlockFinder(rows, v1::Index::kFlat);
  return {.finder = Coding(rows).WithoutPrefix(), .order = {}};
}

}  // namespace knn
