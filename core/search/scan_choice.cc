#include "core/search/scan_choice.h"

#include <algorithm>
#include <array>
#include <limits>
#include <utility>

#include "core/index/blocks.h"
#include "core/index/kd_tree.h"
#include "core/search/block_finder.h"
#include "core/search/code_finder.h"
#include "core/search/coding.h"
#include "core/search/sparse_finder.h"
#include "core/search/trial.h"

namespace knn {
namespace {

// With fewer rows, coding a query costs more than the codes save.
constexpr size_t kCodedRows = 256;
// Unless they are so long that their floats fill a cache.
constexpr size_t kCodedValues = size_t{1} << 16;
// Beyond this many axes floats take too much memory.
constexpr size_t kFloatAxes = 64;
constexpr std::array<size_t, 7> kPrefixSizes = {256, 192, 160, 128, 96, 64, 32};

BuiltFinder WithoutPrefix(const Coding& coding, const CodeTable& full) {
  return {.finder = std::make_unique<CodeFinder>(coding.frame(), CodeBlocks(full, /*shuffled=*/true), std::nullopt),
          .order = {}};
}

// Sets `order` so that rows whose leading parts are near share a block.
BlockBoxes Arrange(const Coding::Projected& projected, Buffer<uint32_t>& order) {
  std::vector<float> errors(projected.squares.size());
  Matrix leading{.axes = BlockBoxes::kAxes, .values = Buffer<float>(errors.size() * BlockBoxes::kAxes)};
  for (size_t row = 0; row < errors.size(); ++row) {
    std::copy_n(projected.parts_of(row), leading.axes, &leading.values[row * leading.axes]);
    errors[row] = projected.projection.ErrorOfParts(projected.squares[row]);
  }
  order = KdOrder(leading);
  return {leading, errors, order};
}

// Shortens the prefix while that lessens the work, and drops it unless it saves some.
BuiltFinder WithBestPrefix(const Embedding& rows) {
  const Coding coding(rows);
  const auto* size = std::ranges::find_if(kPrefixSizes, [&](size_t candidate) { return coding.CanProject(candidate); });
  if (size == kPrefixSizes.end()) return WithoutPrefix(coding, coding.Encode(nullptr));
  Coding::Projected projected = coding.FitProjection(*size);
  CodeFinder::Prefix prefix{.projection = projected.projection,
                            .full = std::make_shared<const CodeTable>(coding.Encode(&projected)),
                            .boxes = std::nullopt};
  BuiltFinder best = WithoutPrefix(coding, *prefix.full);
  double least = CountWork(*best.finder, rows);
  Buffer<uint32_t> order;
  if (coding.frame().ruler().norm == Norm::kL2) {
    prefix.boxes = Arrange(projected, order);
    prefix.full = std::make_shared<const CodeTable>(prefix.full->InOrder(order));
  }
  for (double last = std::numeric_limits<double>::infinity(); size != kPrefixSizes.end(); ++size) {
    prefix.projection.Shorten(*size);
    auto finder = std::make_unique<CodeFinder>(
        coding.frame(), CodeBlocks(coding.EncodePrefixes(projected, *size, order), /*shuffled=*/!prefix.boxes), prefix);
    const double work = CountWork(*finder, rows);
    if (work > std::exchange(last, work)) break;
    if (work < least) best = {.finder = std::move(finder), .order = order};
    least = std::min(least, work);
  }
  return best;
}

// Dot has no other scan.
bool TakesCodes(const Embedding& rows, size_t fewest_axes) {
  const Norm norm = rows.space().metric().ruler.norm;
  const size_t axes = rows.space().axis_count();
  const bool are_many = rows.size() >= std::clamp(kCodedValues / axes, 2 * kBlockRows, kCodedRows);
  return norm == Norm::kDot || (HasCodeKernels(norm) && axes >= fewest_axes && are_many);
}

}  // namespace

double WorthFloats(const Embedding& rows) { return TakesCodes(rows, kFloatAxes + 1) ? 4 : 1; }

BuiltFinder BuildScan(const Embedding& rows) {
  if (rows.space().schema().is_sparse()) return BuildSparseFinder(rows);
  if (!TakesCodes(rows, Coding::kFewestAxes)) return BuildBlockFinder(rows, v1::Index::kFlat);
  BuiltFinder coded = WithBestPrefix(rows);
  if (rows.space().metric().ruler.norm == Norm::kDot) return coded;
  const size_t axes = rows.space().axis_count();
  const auto float_work = static_cast<double>(BlockCount(rows.size()) * axes + 11 * RefiningWork(rows));
  if (CountWork(*coded.finder, rows) > WorthFloats(rows) * float_work) return BuildBlockFinder(rows, v1::Index::kFlat);
  return coded;
}

BuiltFinder BuildQuickScan(const Embedding& rows) {
  if (rows.space().schema().is_sparse()) return BuildSparseFinder(rows);
  if (!TakesCodes(rows, kFloatAxes + 1)) return BuildBlockFinder(rows, v1::Index::kFlat);
  const Coding coding(rows);
  return WithoutPrefix(coding, coding.Encode(nullptr));
}

}  // namespace knn
