#include "core/search/block_finder.h"

#include <algorithm>
#include <utility>

#include "core/features/archive.h"
#include "core/features/frame.h"
#include "core/features/word_frame.h"
#include "core/index/flat.h"
#include "core/index/kd_tree.h"
#include "core/index/metric_trees.h"
#include "core/parallel/cancellation.h"

namespace knn {
namespace {

// After a quicker query, even counting towards a poll would show. Search does that for each group.
constexpr uint64_t kLongWork = 1024;

template <typename AnyFrame>
class BlockFinder final : public Finder {
 public:
  BlockFinder(AnyFrame frame, std::unique_ptr<const Index> index)
      : frame_(std::move(frame)), index_(std::move(index)), tile_(index_->tile()), costs_(index_->costs()) {}

  void Propose(const Pass& pass, Workspace& workspace) const override {
    const Kernels& kernels = KernelsFor(frame_.ruler().norm);
    const size_t count = pass.asks.size();
    Reserve(count, workspace);
    for (size_t i = 0; i < count; ++i) frame_.Compact(pass.asks[i].query, compact(i, workspace).data());
    for (size_t first = 0; first < count; first += tile_) {
      const std::span<Probe> probes = std::span(workspace.probes).first(std::min(tile_, count - first));
      for (size_t i = first; Probe & probe : probes) {
        probe.k = pass.k;
        probe.mask = pass.mask.words();
        probe.query = compact(i, workspace);
        frame_.Start(pass.asks[i++].bound, probe);
      }
      index_->Propose(kernels, probes, pass.asks[first].home);
      for (size_t i = first; Probe & probe : probes) {
        workspace.Propose(probe.size, [&](uint32_t* out) { return kernels.finish(probe, out); });
        pass.rows.Prefetch(workspace.proposed(i++));
        workspace.effort.distances += probe.scored_blocks * kBlockRows;
        const uint64_t work = probe.scored_blocks * costs_.block + probe.scored_nodes * costs_.node;
        workspace.effort.work += work;
        if (work >= kLongWork) StopIfCancelled(work);
      }
    }
  }

  size_t tile() const override { return tile_; }

  uint32_t Home(const Query& query, Workspace& workspace) const override {
    Reserve(1, workspace);
    Probe& probe = workspace.probes.front();
    frame_.Compact(query, workspace.floats.data());
    probe.query = compact(0, workspace);
    frame_.Aim(probe);
    return index_->Home(KernelsFor(frame_.ruler().norm), probe);
  }

  void Prefetch(uint32_t home) const override { index_->Prefetch(home); }
  size_t bytes() const override { return frame_.bytes() + index_->bytes(); }

  BlockFinder() = default;
  void Transfer(Archive& archive) override { archive(frame_, index_, tile_, costs_); }

 private:
  void Reserve(size_t queries, Workspace& workspace) const {
    if (workspace.floats.size() < queries * frame_.axes()) workspace.floats.resize(queries * frame_.axes());
    if (workspace.probes.size() < std::min(queries, tile_)) workspace.probes.resize(std::min(queries, tile_));
  }
  std::span<float> compact(size_t query, Workspace& workspace) const {
    return std::span(workspace.floats).subspan(query * frame_.axes(), frame_.axes());
  }

  AnyFrame frame_;
  std::unique_ptr<const Index> index_;
  size_t tile_;
  Index::Costs costs_;
};

BuiltIndex BuildIndex(const Matrix& rows, Ruler ruler, v1::Index::KindCase index) {
  switch (index) {
    case v1::Index::kKdTree:
      return BuildKdTree(rows);
    case v1::Index::kBallTree:
      return BuildBallTree(rows, ruler);
    case v1::Index::kVpTree:
      return BuildVpTree(rows, ruler);
    default:
      return BuildFlat(rows);
  }
}

template <typename AnyFrame>
BuiltFinder Build(const Embedding& rows, v1::Index::KindCase index) {
  AnyFrame frame(rows);
  Matrix copy{.axes = frame.axes(), .values = Buffer<float>(rows.size() * frame.axes())};
  rows.ForEach([&](const Query& row) { frame.Compact(row, &copy.values[row.row * copy.axes]); });
  BuiltIndex built = BuildIndex(copy, frame.ruler(), index);
  return {.finder = std::make_unique<BlockFinder<AnyFrame>>(std::move(frame), std::move(built.index)),
          .order = std::move(built.order)};
}

[[maybe_unused]] const bool kIsEnrolled =
    Archive::Enroll<BlockFinder<Frame>>() && Archive::Enroll<BlockFinder<WordFrame>>();

}  // namespace

BuiltFinder BuildBlockFinder(const Embedding& rows, v1::Index::KindCase index) {
  return IsCount(rows.space().metric().ruler.norm) ? Build<WordFrame>(rows, index) : Build<Frame>(rows, index);
}

}  // namespace knn
