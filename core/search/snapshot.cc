#include "core/search/snapshot.h"

#include <algorithm>
#include <array>
#include <utility>

#include "core/data/status.h"
#include "core/features/spec.h"
#include "core/metric/sort.h"
#include "core/search/id_cursor.h"
#include "knn/v1/limits.h"

namespace knn {
namespace {

// A writer merges pieces of the tail itself up to this many values. Beyond, it is the builder's job.
constexpr size_t kCoalesceValues = size_t{1} << 16;
// Each piece costs a query a copy of itself, so pieces of long rows are merged further, up to the lesser of these.
constexpr size_t kLongPieceRows = 1024;
constexpr size_t kLongPieceValues = size_t{1} << 19;
constexpr size_t kCoalesceRatio = 4;
// From these up, a k-d tree over a filter's matches saves more than it costs to build.
constexpr size_t kTreeQueries = 512;
constexpr size_t kTreeRows = 2048;

bool IsTail(const SegmentView& view) { return view.segment().kind() == Segment::Kind::kTail; }

size_t MostRowsOfPiece(const SegmentView& piece) {
  const size_t values = piece.segment().row_values();
  return std::max({kCoalesceValues / values, std::min(kLongPieceValues / values, kLongPieceRows), kBlockRows});
}

// Costs are in rows scanned.
bool IsWorthCopying(const SegmentView& view, size_t queries, size_t k) {
  const auto all = static_cast<double>(view.segment().size());
  const auto passing = static_cast<double>(view.live().count());
  const Space& space = view.segment().embedding().space();
  // Posting lists already pass over most rows.
  if (passing == 0 || 8 * passing > all || (space.schema().is_sparse() && 256 * passing > all)) return false;
  // In few dimensions a tree still prunes, but must pass over all the rows near enough to hold k that pass.
  const bool prunes = view.segment().row_values() <= 4 && view.segment().choice().index != v1::Index::kFlat;
  double searched = prunes ? std::min(all, 32 * static_cast<double>(k) * all / passing) : all;
  // A graph does that in any number of dimensions, or looks up just those that pass, at many times the cost of a scan.
  if (view.segment().finder().graph() != nullptr)
    searched = 8 * std::min(passing, 100 * static_cast<double>(k) * all / passing);
  const size_t copy_cost = 64 * (space.metric().mapping == Mapping::kWhitened ? 1 + space.axis_count() / 8 : 1);
  return static_cast<double>(queries) * (searched - passing) > static_cast<double>(copy_cost) * passing;
}

// The live row with this id. `rank` is where to start looking, and is left at where to start for a higher id.
std::optional<uint32_t> FindLive(const SegmentView& view, std::string_view id, uint32_t& rank) {
  const Segment& segment = view.segment();
  rank = segment.Seek(id, rank);
  if (rank == segment.size()) return std::nullopt;
  const uint32_t row = segment.RowAt(rank);
  return segment.points().ids[row] == id && view.live().contains(row) ? std::optional(row) : std::nullopt;
}

}  // namespace

Snapshot::Snapshot(std::shared_ptr<const Space> space, Points points) : space_(std::move(space)) {
  Add(std::make_shared<Points>(std::move(points)), Segment::Kind::kSealed);
}

Snapshot::Snapshot(std::shared_ptr<const Space> space, std::vector<SegmentView> views)
    : space_(std::move(space)), views_(std::move(views)) {}

size_t Snapshot::count(Eligible eligible) const {
  size_t total = 0;
  for (const SegmentView& view : views_) total += view.mask(eligible).count();
  return total;
}

size_t Snapshot::sealed_count() const { return std::ranges::find_if(views_, IsTail) - views_.begin(); }

size_t Snapshot::tail_size() const {
  size_t total = 0;
  for (const SegmentView& view : views().subspan(sealed_count())) total += view.segment().size();
  return total;
}

bool Snapshot::is_compact() const {
  return views_.empty() || (views_.size() == 1 && !IsTail(views_[0]) && count() == views_[0].segment().size());
}

size_t Snapshot::bytes() const {
  size_t total = 0;
  for (const SegmentView& view : views_) total += view.segment().bytes();
  return total;
}

std::shared_ptr<const KeyedGraph> Snapshot::LargestGraph(size_t first) const {
  std::shared_ptr<const KeyedGraph> largest;
  size_t most = 0;
  for (const SegmentView& view : views().subspan(first)) {
    if (view.segment().finder().graph() == nullptr || view.live().count() <= most) continue;
    largest = {view.shared_segment(), view.segment().finder().graph()};
    most = view.live().count();
  }
  return largest;
}

std::optional<RowRef> Snapshot::Find(std::string_view id) const {
  for (uint32_t source = 0; source < views_.size(); ++source) {
    uint32_t rank = 0;
    if (const std::optional<uint32_t> row = FindLive(views_[source], id, rank)) return RowRef{source, *row};
  }
  return std::nullopt;
}

absl::StatusOr<Rows> Snapshot::GatherRows(std::span<const RowRef> refs) const {
  size_t values = 0;
  for (const RowRef ref : refs) values += points(ref).rows.value_count(ref.row);
  KNN_RETURN_IF_ERROR(CheckCount("the number of values in the points named", values, limits::kValuesByIds));
  std::vector<const Rows*> sources;
  sources.reserve(views_.size());
  for (const SegmentView& view : views_) sources.push_back(&view.segment().points().rows);
  return Rows::Gather(schema(), sources, refs);
}

Snapshot Snapshot::Filtered(const Filter& filter, size_t queries, size_t k) const {
  Snapshot passed = *this;
  for (SegmentView& view : passed.views_) {
    if (queries > 0) view.segment().NoteSearch();
    view.Restrict(filter);
    if (!IsWorthCopying(view, queries, k)) continue;
    const Segment& segment = view.segment();
    // An IdCursor would walk every row of the segment to find these few.
    std::vector<uint64_t> ranked;
    view.live().ForEach([&](uint32_t row) { ranked.push_back(uint64_t{segment.RankOf(row)} << 32 | row); });
    Sort(ranked);
    std::vector<RowRef> refs(ranked.size());
    std::ranges::transform(ranked, refs.begin(),
                           [](uint64_t entry) { return RowRef{0, static_cast<uint32_t>(entry)}; });
    auto points = std::make_shared<Points>(Points::Gather(schema(), std::array{&segment.points()}, refs));
    const bool pays =
        segment.choice().index == v1::Index::kKdTree && queries >= kTreeQueries && refs.size() >= kTreeRows;
    view = SegmentView(Segment::Build(space_, std::move(points), Segment::Kind::kTail, nullptr,
                                      pays ? std::optional(v1::Index::kKdTree) : std::nullopt));
  }
  std::erase_if(passed.views_, [](const SegmentView& view) { return view.live().count() == 0; });
  return passed;
}

size_t Snapshot::Apply(const Change& change) {
  if (change.deletes_all) {
    const size_t removed = count();
    views_.clear();
    return removed;
  }
  const size_t removed = Delete(change.ids());
  if (change.upserts) Append(change.upserts);
  return removed;
}

void Snapshot::Merge(size_t first) {
  const std::shared_ptr<const KeyedGraph> earlier = LargestGraph(first);
  Add(std::make_shared<Points>(Take(first)), Segment::Kind::kSealed, earlier.get());
}

void Snapshot::Rebuild(std::shared_ptr<const Schema> schema, absl::FunctionRef<v1::Fit(const Rows&)> fit) {
  // Links outlast a new fit, which seldom moves points far, and new settings for the index alone, but not
  // another projection.
  const auto geometry = [](v1::CollectionSpec spec) {
    spec.clear_index();
    return BuildSettings(std::move(spec));
  };
  const std::shared_ptr<const KeyedGraph> earlier =
      geometry(schema->spec()) == geometry(space_->schema().spec()) ? LargestGraph() : nullptr;
  const std::string projection = space_->fit().projection().SerializeAsString();
  auto points = std::make_shared<Points>(Take(0));
  Relabel(std::move(schema), fit(points->rows));
  const bool is_reprojected = space_->fit().projection().SerializeAsString() != projection;
  Add(std::move(points), Segment::Kind::kSealed, is_reprojected ? nullptr : earlier.get());
}

void Snapshot::Relabel(std::shared_ptr<const Schema> schema, v1::Fit fit) {
  space_ = std::make_shared<Space>(std::move(schema), std::move(fit));
}

size_t Snapshot::Delete(const TextColumn& ids) {
  size_t removed = 0;
  std::vector<uint32_t> rows;
  for (SegmentView& view : views_) {
    rows.clear();
    uint32_t rank = 0;
    for (size_t i = 0; i < ids.size() && rank < view.segment().size(); ++i) {
      if (const std::optional<uint32_t> row = FindLive(view, ids[i], rank)) rows.push_back(*row);
    }
    view.Delete(rows);
    removed += rows.size();
  }
  std::erase_if(views_, [](const SegmentView& view) { return view.live().count() == 0; });
  return removed;
}

void Snapshot::Append(const std::shared_ptr<const Points>& points) {
  size_t first = views_.size();
  for (size_t rows = points->size(); first > 0 && IsTail(views_[first - 1]); --first) {
    const SegmentView& older = views_[first - 1];
    if (older.live().count() > kCoalesceRatio * rows || older.live().count() + rows > MostRowsOfPiece(older)) break;
    rows += older.live().count();
  }
  if (first == views_.size()) return Add(points, Segment::Kind::kTail);
  // It is never searched, so it needs no finder.
  views_.emplace_back(std::make_shared<Segment>(space_, points, Segment::Kind::kTail, IndexChoice(), BuiltFinder()));
  Add(std::make_shared<Points>(Take(first)), Segment::Kind::kTail);
}

Points Snapshot::Take(size_t first) {
  const std::span<const SegmentView> taken = views().subspan(first);
  std::vector<const Points*> sources;
  for (const SegmentView& view : taken) sources.push_back(&view.segment().points());
  std::vector<RowRef> refs;
  IdCursor cursor(taken, "");
  while (const std::optional<RowRef> ref = cursor.Next()) refs.push_back(*ref);
  Points points = Points::Gather(schema(), sources, refs);
  views_.erase(views_.begin() + first, views_.end());
  return points;
}

void Snapshot::Add(std::shared_ptr<const Points> points, Segment::Kind kind, const KeyedGraph* earlier) {
  if (points->size() > 0) views_.emplace_back(Segment::Build(space_, std::move(points), kind, earlier));
}

}  // namespace knn
