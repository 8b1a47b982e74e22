#include "core/search/segment_archive.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <utility>

#include "core/data/point_messages.h"
#include "core/features/archive.h"
#include "core/features/spec.h"
#include "core/search/row_key.h"
#include "sources_digest.h"

namespace knn {
namespace {

// Beside restored segments, up to this many other points are a tail.
constexpr size_t kLongestTail = 16'384;
constexpr uint32_t kGone = UINT32_MAX;

// All that an index depends on but its rows.
uint64_t StampOf(const Space& space) {
  v1::Fit fit = space.fit();
  fit.clear_version();
  fit.clear_frozen();
  return HashOf(std::array{HashOf(kSourcesDigest), HashOf(std::string_view(SimdTargetName())),
                           HashOf(BuildSettings(space.schema().spec())), HashOf(EncodeInKeyOrder(fit))});
}

// The first bytes: a checksum of the rest and of the stamp.
using Seal = std::array<char, sizeof(uint64_t)>;
Seal SealOf(std::string_view bytes, const Space& space) {
  return std::bit_cast<Seal>(HashOf(bytes.substr(sizeof(Seal))) ^ StampOf(space));
}

Buffer<uint64_t> KeysOf(const Rows& rows) {
  Buffer<uint64_t> keys(rows.size);
  ParallelFor(rows.size, 1024, [&](size_t begin, size_t end) {
    for (size_t row = begin; row < end; ++row) keys[row] = KeyOf(rows, row);
  });
  return keys;
}

// The point that takes the least memory.
uint32_t Smallest(const Points& points) {
  const auto size = [&](size_t row) { return 4 * points.rows.value_count(row) + points.attributes_of(row).size(); };
  uint32_t smallest = 0;
  for (uint32_t row = 1; row < points.size(); ++row) smallest = size(row) < size(smallest) ? row : smallest;
  return smallest;
}

}  // namespace

std::string ArchiveSegment(const Segment& segment) {
  const Points& points = segment.points();
  const Buffer<uint64_t> keys = KeysOf(points.rows);
  std::string bytes(sizeof(Seal), 0);
  bytes.reserve(segment.finder().bytes() / 8 * 9 + points.ids.text_bytes() + 16 * points.size() + (size_t{1} << 16));
  Archive archive(&bytes);
  archive(points.ids, keys, segment.ranks(), segment.choice(), segment.owned_finder());
  std::ranges::copy(SealOf(bytes, segment.embedding().space()), bytes.begin());
  return bytes;
}

Restorer::Restorer(std::shared_ptr<const Space> space, Points points)
    : space_(std::move(space)), points_(std::move(points)), is_taken_(points_.size()) {}

std::shared_ptr<const Segment> Restorer::Add(std::string_view bytes) {
  if (bytes.size() < sizeof(Seal) || !std::ranges::equal(bytes.substr(0, sizeof(Seal)), SealOf(bytes, *space_)))
    return nullptr;
  Archive archive(bytes.substr(sizeof(Seal)));
  TextColumn ids;
  Buffer<uint64_t> keys;
  BuiltFinder built;
  archive(ids, keys, built.order);
  if (keys_.empty()) keys_ = KeysOf(points_.rows);

  // Both lists are walked in id order.
  Buffer<uint32_t> by_rank(ids.size());
  for (uint32_t row = 0; row < ids.size(); ++row) by_rank[built.order.empty() ? row : built.order[row]] = row;
  std::vector<RowRef> refs(ids.size(), {.source = 0, .row = kGone});
  std::vector<uint32_t> gone;
  for (uint32_t stored = 0; const uint32_t row : by_rank) {
    while (stored < points_.size() && points_.ids[stored] < ids[row]) ++stored;
    if (stored < points_.size() && points_.ids[stored] == ids[row] && keys_[stored] == keys[row] &&
        !is_taken_[stored]) {
      refs[row].row = stored++;
    } else {
      gone.push_back(row);
    }
  }
  if (2 * gone.size() > ids.size()) return nullptr;

  // A row that is gone keeps its id and its place in the index. Its values are never read, so any will do.
  const uint32_t filler = gone.empty() ? 0 : Smallest(points_);
  for (RowRef& ref : refs) {
    if (ref.row == kGone) {
      ref.row = filler;
    } else {
      is_taken_[ref.row] = true;
    }
  }
  auto points = std::make_shared<Points>(Points::Gather(space_->schema(), std::array{&std::as_const(points_)}, refs));
  if (!gone.empty()) points->ids = std::move(ids);
  const Embedding rows(*space_, points->rows);
  archive.set_rows(&rows);
  IndexChoice choice;
  archive(choice, built.finder);
  SegmentView& view = views_.emplace_back(
      std::make_shared<Segment>(space_, points, Segment::Kind::kSealed, std::move(choice), std::move(built)));
  view.Delete(gone);
  return view.shared_segment();
}

Snapshot Restorer::Finish() && {
  if (views_.empty()) return {space_, std::move(points_)};
  std::vector<RowRef> left;
  for (uint32_t row = 0; row < points_.size(); ++row) {
    if (!is_taken_[row]) left.push_back({.source = 0, .row = row});
  }
  points_ = Points::Gather(space_->schema(), std::array{&std::as_const(points_)}, left);
  if (!left.empty()) {
    const Segment::Kind kind = left.size() <= kLongestTail ? Segment::Kind::kTail : Segment::Kind::kSealed;
    views_.emplace_back(Segment::Build(space_, std::make_shared<Points>(std::move(points_)), kind, nullptr));
  }
  return {space_, std::move(views_)};
}

}  // namespace knn
