#include "core/index/graph/walk.h"

#include <algorithm>
#include <utility>

#include "core/data/wide.h"

namespace knn {
namespace {

// The free bits of a Ranked.
constexpr Ranked kExpanded = 1;
constexpr Ranked kUnwanted = 2;

// Arrays of clear bits. Making one for each query would cost more than its walk, in a large graph.
thread_local std::vector<std::vector<uint64_t>> spare_bits;

template <typename T>
void MakeRoom(Buffer<T>& values, size_t size) {
  if (values.size() < size) values.resize(std::max<size_t>(2 * size, 256));
}

}  // namespace

Walk::Walk(const NodeTable& table, std::span<const Links> layers, bool ring, IsWanted is_wanted)
    : table_(table), layers_(layers), ring_(ring), is_wanted_(std::move(is_wanted)) {
  if (!spare_bits.empty()) {
    is_seen_ = std::move(spare_bits.back());
    spare_bits.pop_back();
  }
  is_seen_.resize(std::max(is_seen_.size(), table.size() / 64 + 1));
}

Walk::~Walk() {
  Forget();
  spare_bits.push_back(std::move(is_seen_));
}

void Walk::Forget() {
  if (table_.size() / 512 < seen_count_) {
    std::fill_n(is_seen_.begin(), table_.size() / 64 + 1, 0);
  } else {
    for (const uint32_t node : std::span(seen_).first(seen_count_)) is_seen_[node / 64] = 0;
  }
  seen_count_ = scored_count_ = 0;
}

void Walk::Start(const Sight& sight, size_t width, size_t spare) {
  Forget();
  sight_ = sight;
  width_ = width;
  spare_ = spare;
  std::fill_n(pool_.begin(), pool_size_, kLastRanked);
  pool_size_ = wanted_count_ = turn_ = 0;
  limit_ = kLastRanked;
}

void Walk::Avoid(uint32_t node) {
  See({&node, 1});
  scored_count_ = seen_count_;
}

void Walk::Seed(std::span<const uint32_t> nodes) {
  for (const uint32_t& node : nodes) See({&node, 1});
}

// The nodes of one turn are scored only after the next has been taken, by when their rows have arrived from memory.
bool Walk::Step() {
  const size_t end = seen_count_;
  if (!Expand() && scored_count_ == end) return false;
  ScoreUpTo(end);
  return true;
}

void Walk::ListWanted(std::vector<uint32_t>& nodes) const {
  nodes.clear();
  nodes.reserve(wanted_count_);
  for (const Ranked ranked : pool()) {
    if ((ranked & kUnwanted) == 0) nodes.push_back(NodeOf(ranked));
  }
}

inline void Walk::See(std::span<const uint32_t> nodes) {
  MakeRoom(seen_, seen_count_ + nodes.size());
  uint64_t* const bits = is_seen_.data();
  uint32_t* const first = &seen_[seen_count_];
  uint32_t* end = first;
#pragma GCC unroll 8
  for (const uint32_t node : nodes) {
    *end = node;
    end += ~bits[node / 64] >> node % 64 & 1;
  }
  seen_count_ += end - first;
  for (const uint32_t& node : std::span(first, end)) {
    bits[node / 64] |= uint64_t{1} << node % 64;
    table_.Prefetch({&node, 1});
  }
}

KNN_WIDE bool Walk::Expand() {
  // Up to 8 places at a time, with no branch on each.
  for (uint32_t passed = kMergeStep; passed == kMergeStep && turn_ < pool_size_; turn_ += passed) {
    uint32_t expanded = 0;
    for (size_t i = 0; i < kMergeStep; ++i) expanded |= (pool_[turn_ + i] & kExpanded) << i;
    passed = std::countr_one(expanded);
  }
  if (turn_ + (wanted_count_ < width_ ? 0 : spare_) >= pool_size_) return false;
  const uint32_t node = NodeOf(pool_[turn_]);
  pool_[turn_++] |= kExpanded;
  for (const Links& links : layers_) See(links.slots(node));
  if (const uint32_t next = node + 1 == table_.size() ? 0 : node + 1; ring_) See({&next, 1});
  return true;
}

KNN_WIDE void Walk::ScoreUpTo(size_t end) {
  const std::span<const uint32_t> nodes = std::span(seen_).first(end).subspan(std::exchange(scored_count_, end));
  const std::span<const float> scores = table_.Score(sight_, nodes, scores_);
  MakeRoom(entrants_, nodes.size());
  Ranked* last = entrants_.data();
  for (size_t i = 0; i < nodes.size(); ++i) {
    *last = Rank(scores[i], nodes[i]);
    last += *last < limit_ ? 1 : 0;
  }
  if (last != entrants_.data()) Admit({entrants_.data(), last});
}

void Walk::Admit(std::span<Ranked> entrants) {
  for (Ranked& entrant : entrants) {
    Prefetch(layers_.front().slots(NodeOf(entrant)));
    if (is_wanted_ && !is_wanted_(NodeOf(entrant))) entrant |= kUnwanted;
    wanted_count_ += (entrant & kUnwanted) == 0 ? 1 : 0;
  }
  pool_size_ += entrants.size();
  if (!is_wanted_) pool_size_ = wanted_count_ = std::min(pool_size_, width_);
  const size_t room = (pool_size_ + kMergeStep - 1) / kMergeStep * kMergeStep;
  if (pool_.size() < room + kMergeStep) pool_.resize(4 * room, kLastRanked);
  turn_ = std::min(turn_, merge_(std::span(pool_).first(room), entrants));
  if (wanted_count_ < width_) return;
  // A full pool ends with its last wanted node.
  while (wanted_count_ > width_ || (pool_[pool_size_ - 1] & kUnwanted) != 0) {
    wanted_count_ -= (pool_[--pool_size_] & kUnwanted) == 0 ? 1 : 0;
  }
  std::fill(pool_.begin() + pool_size_, pool_.begin() + room, kLastRanked);
  limit_ = pool_[pool_size_ - 1];
}

}  // namespace knn
