#include "core/index/tree.h"

#include <algorithm>
#include <array>
#include <bit>
#include <utility>
#include <vector>

#include "core/features/archive.h"
#include "core/index/blocks.h"
#include "core/parallel/parallel_for.h"

namespace knn {
namespace {

// The parts that become one node's children. Splitting stops at the size that a subtree one level lower holds, which
// leaves the spare room at the top of the tree and not in its many lowest nodes.
std::vector<Partition::Part> Children(const Partition& partition, Partition::Part whole) {
  size_t child_capacity = 1;
  while (child_capacity * kBlockRows < whole.size()) child_capacity *= kBlockRows;
  std::vector<Partition::Part> parts = {whole};
  while (parts.size() < kBlockRows) {
    const auto largest = std::ranges::max_element(parts, {}, &Partition::Part::size);
    if (largest->size() <= child_capacity) break;
    const Partition::Part right = partition.Right(*largest);
    *largest = partition.Left(*largest);
    parts.insert(largest + 1, right);
  }
  return parts;
}

class Tree final : public Index {
 public:
  Tree(const Matrix& rows, const Partition& partition, const BoundPolicy& policy)
      : axes_(rows.axes),
        score_(policy.score),
        node_values_(policy.values * kBlockRows),
        blocks_(ToBlocks(rows, partition.order)),
        leaf_seats_(partition.root.size()) {
    std::vector<std::vector<Partition::Part>> parts;
    AddNode(partition, partition.root, parts);
    bounds_.resize(nodes_.size() * node_values_, 0);
    // Children come after their parents.
    for (size_t node = nodes_.size(); node-- > 0;) FitBounds(node, parts[node], partition.order, policy);
  }

  void Propose(const Kernels& kernels, std::span<Probe> probes, uint32_t home) const override {
    Probe& probe = probes.front();
    if (home == kNoHome) return Visit(0, nodes_[0].used, kernels, probe);
    // On the way down each level waits for the one above. On the way up from a known leaf none does.
    kernels.scan(blocks_.data(), home, home + 1, probe);
    for (Seat seat = leaf_seats_[home];; seat = nodes_[seat.node].seat) {
      Visit(seat.node, nodes_[seat.node].used & ~seat.bit, kernels, probe);
      if (seat.node == 0) return;
    }
  }

  uint32_t Home(const Kernels& kernels, const Probe& probe) const override {
    alignas(64) std::array<BoundKey, kBlockRows> keys;
    uint32_t child = 0;
    while (!IsLeaf(child)) {
      const Node& node = nodes_[child];
      child = node.children[PlaceOf((kernels.*score_)(bounds(child), node.used, probe, keys.data()))];
    }
    return child - kLeaf;
  }

  void Prefetch(uint32_t home) const override {
    if (!is_large_ || home == kNoHome) return;
    knn::Prefetch(std::span(block(kLeaf + home), std::min(axes_, kPrefetchedAxes) * kBlockRows));
  }

  size_t tile() const override { return 1; }
  // A tree reads its blocks one by one, in an order that the processor cannot foresee.
  Costs costs() const override { return {.block = 2 * axes_ + 20, .node = 2 * node_values_ / kBlockRows + 30}; }
  size_t bytes() const override { return BytesOf(blocks_) + BytesOf(bounds_) + BytesOf(nodes_) + BytesOf(leaf_seats_); }

  Tree() = default;
  void Transfer(Archive& archive) override {
    archive(axes_, score_, node_values_, blocks_, is_large_, nodes_, leaf_seats_, bounds_);
  }

 private:
  // A child is a node's number, or kLeaf plus a block's.
  static constexpr uint32_t kLeaf = uint32_t{1} << 31;
  static bool IsLeaf(uint32_t child) { return child >= kLeaf; }

  // The processor fetches the rest of a longer block by itself.
  static constexpr size_t kPrefetchedAxes = 8;

  // A child's place under its parent.
  struct Seat {
    uint32_t node = 0;
    uint32_t bit = 0;
  };

  struct Node {
    size_t count() const { return std::popcount(used); }

    uint32_t used = 0;  // A bit for each child, from the lowest up.
    Seat seat;
    std::array<uint32_t, kBlockRows> children{};
  };

  const float* bounds(size_t node) const { return &bounds_[node * node_values_]; }
  const float* block(uint32_t leaf) const { return &blocks_[(leaf - kLeaf) * kBlockRows * axes_]; }

  // Also notes the parts of each node that it adds.
  uint32_t AddNode(const Partition& partition, Partition::Part whole,
                   std::vector<std::vector<Partition::Part>>& parts) {
    const auto number = static_cast<uint32_t>(nodes_.size());
    nodes_.emplace_back();
    Node node;
    const std::vector<Partition::Part> children = parts.emplace_back(Children(partition, whole));
    for (const Partition::Part part : children) {
      const size_t place = node.count();
      const Seat seat{.node = number, .bit = uint32_t{1} << place};
      const uint32_t child = part.size() == 1 ? kLeaf + part.first : AddNode(partition, part, parts);
      (IsLeaf(child) ? leaf_seats_[part.first] : nodes_[child].seat) = seat;
      node.children[place] = child;
      node.used |= seat.bit;
    }
    nodes_[number] = node;
    return number;
  }

  void FitBounds(size_t node, std::span<const Partition::Part> parts, std::span<const uint32_t> order,
                 const BoundPolicy& policy) {
    ParallelFor(parts.size(), parts.front().size() > kBlockRows ? 1 : kBlockRows, [&](size_t begin, size_t end) {
      for (size_t place = begin; place < end; ++place) {
        const Partition::Part part = parts[place];
        const uint32_t child = nodes_[node].children[place];
        policy.fit(
            {.rows = order.first(std::min(part.last * kBlockRows, order.size())).subspan(part.first * kBlockRows),
             .pivot = part.pivot,
             .is_leaf = IsLeaf(child),
             .block = IsLeaf(child) ? block(child) : bounds(child),
             .lanes = IsLeaf(child) ? kBlockRows : nodes_[child].count()},
            &bounds_[node * node_values_ + place]);
      }
    });
  }

  // Visits the wanted children of a node from the nearest on, while they are within the limit.
  void Visit(uint32_t number, uint32_t wanted, const Kernels& kernels, Probe& probe) const {
    const Node& node = nodes_[number];
    ++probe.scored_nodes;
    alignas(64) std::array<BoundKey, kBlockRows> keys;
    BoundKey key = (kernels.*score_)(bounds(number), wanted, probe, keys.data());
    while (IsWithin(key, probe.limit)) {
      const uint32_t child = node.children[PlaceOf(key)];
      key = kernels.next_bound(keys.data(), key);
      if (IsLeaf(child)) {
        if (const uint32_t next = node.children[PlaceOf(key)]; IsLeaf(next)) Prefetch(next - kLeaf);
        kernels.scan(blocks_.data(), child - kLeaf, child - kLeaf + 1, probe);
      } else {
        Visit(child, nodes_[child].used, kernels, probe);
      }
    }
  }

  size_t axes_;
  Kernels::ScoreBounds Kernels::* score_;
  size_t node_values_;
  Buffer<float> blocks_;
  bool is_large_ = BytesOf(blocks_) > kCachedBytes;
  std::vector<Node> nodes_;  // The root is the first.
  std::vector<Seat> leaf_seats_;
  Buffer<float> bounds_;  // A block for each node.
};

[[maybe_unused]] const bool kIsEnrolled = Archive::Enroll<Tree>();

}  // namespace

BuiltIndex BuildTree(const Matrix& rows, SplitPolicy split, const BoundPolicy& bounds) {
  Partition partition = Split(rows.size(), split);
  auto tree = std::make_unique<Tree>(rows, partition, bounds);
  return {.index = std::move(tree), .order = std::move(partition.order)};
}

}  // namespace knn
