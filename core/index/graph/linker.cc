#include "core/index/graph/linker.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "core/data/row_mask.h"
#include "core/index/graph/walk.h"
#include "core/metric/sort.h"
#include "core/parallel/cancellation.h"
#include "core/parallel/parallel_for.h"

namespace knn {
namespace {

// Nodes are added in batches, whose members do not see each other. A batch is this many times smaller than all before.
constexpr size_t kBatchRatio = 32;
// A candidate is a spare link unless a chosen one is this many times nearer to it than the node is.
constexpr float kSlack = 1.1F;
constexpr size_t kSeedsEachWay = 3;

// Chooses links that lead different ways: from the nearest on, a candidate is passed over if one that is already chosen
// is nearer to it than the node is. One per thread.
class Chooser {
 public:
  Chooser(const NodeTable& table, size_t degree)
      : table_(table), degree_(degree), slack_(std::pow(kSlack, static_cast<float>(table.power()))) {}

  // The candidates are in order.
  std::span<const uint32_t> Choose(std::span<const Ranked> candidates) {
    chosen_.clear();
    nodes_.resize(candidates.size());
    std::ranges::transform(candidates, nodes_.begin(), NodeOf);
    scores_.resize(candidates.size());
    std::ranges::transform(candidates, scores_.begin(), ScoreOf);
    covers_.assign(candidates.size(), std::numeric_limits<float>::infinity());
    for (size_t i = 0; i < nodes_.size() && chosen_.size() < degree_;) {
      if (covers_[i] < scores_[i]) {
        ++i;
      } else {
        Take(i);
      }
    }
    while (!nodes_.empty() && chosen_.size() < degree_) Take(0);
    return chosen_;
  }

  // Among candidates in no order.
  std::span<const uint32_t> Choose(uint32_t node, std::span<const uint32_t> candidates) {
    table_.Prefetch(candidates);
    const std::span<const float> scores = table_.Score(table_.SightOf(node, words_), candidates, room_);
    ranked_.resize(candidates.size());
    for (size_t i = 0; i < ranked_.size(); ++i) ranked_[i] = Rank(scores[i], candidates[i]);
    Sort(ranked_);
    return Choose(ranked_);
  }

 private:
  // Chooses candidate `taken`, and drops it with those after it that it covers by the slack.
  void Take(size_t taken) {
    chosen_.push_back(nodes_[taken]);
    const std::span<const float> apart =
        table_.Score(table_.SightOf(nodes_[taken], words_), std::span(nodes_).subspan(taken + 1), room_);
    size_t kept = taken;
    for (size_t i = taken + 1; const float score : apart) {
      const float cover = std::min(covers_[i], score);
      const float own = scores_[i];
      nodes_[kept] = nodes_[i++];
      scores_[kept] = own;
      covers_[kept] = cover;
      kept += slack_ * cover <= own ? 0 : 1;
    }
    nodes_.resize(kept);
  }

  const NodeTable& table_;
  size_t degree_;
  float slack_;
  std::vector<uint32_t> chosen_;
  // Of each candidate that is left: its score from the node, and its least from one that is chosen.
  std::vector<uint32_t> nodes_;
  std::vector<float> scores_;
  std::vector<float> covers_;
  std::vector<Ranked> ranked_;
  Buffer<uint32_t> words_;
  Buffer<float> room_;
};

// Some linked nodes with numbers near this one's.
void ListSeeds(const RowMask& linked, size_t nodes, uint32_t node, std::vector<uint32_t>& seeds) {
  seeds.clear();
  for (size_t at = node; at < nodes && seeds.size() < kSeedsEachWay; ++at) {
    if (linked.contains(at)) seeds.push_back(at);
  }
  const size_t most = seeds.size() + kSeedsEachWay;
  for (size_t at = node; at-- > 0 && seeds.size() < most;) {
    if (linked.contains(at)) seeds.push_back(at);
  }
}

// Has every node that the batch links to link back, choosing anew where that overflows its slots.
void LinkBack(const NodeTable& table, std::span<const uint32_t> batch, size_t degree, Links& links) {
  std::vector<uint64_t> pairs;
  for (const uint32_t node : batch) {
    for (const uint32_t target : links.of(node)) pairs.push_back(uint64_t{target} << 32 | node);
  }
  Sort(pairs);
  const auto target_of = [&](size_t i) { return static_cast<uint32_t>(pairs[i] >> 32); };
  ParallelFor(pairs.size(), 512, [&](size_t begin, size_t end) {
    Chooser chooser(table, degree);
    std::vector<uint32_t> all;
    while (begin > 0 && begin < end && target_of(begin) == target_of(begin - 1)) ++begin;
    for (size_t i = begin; i < end;) {
      const uint32_t target = target_of(i);
      all.assign(links.of(target).begin(), links.of(target).end());
      for (; i < pairs.size() && target_of(i) == target; ++i) all.push_back(static_cast<uint32_t>(pairs[i]));
      links.Set(target, all.size() <= links.degree() ? all : chooser.Choose(target, all));
    }
  });
}

// The same links in another number of slots.
Links Resize(const NodeTable& table, const Links& links, size_t degree) {
  Links resized(links.size(), degree);
  ParallelFor(links.size(), 256, [&](size_t begin, size_t end) {
    Chooser chooser(table, degree);
    for (uint32_t node = begin; node < end; ++node) {
      const std::span<const uint32_t> all = links.of(node);
      resized.Set(node, all.size() <= degree ? all : chooser.Choose(node, all));
    }
  });
  return resized;
}

}  // namespace

void AddNodes(const NodeTable& table, std::span<const uint32_t> added, size_t width, Links& links) {
  if (added.empty()) return;
  const size_t degree = links.degree();
  // With slots to spare, a node chooses anew only once in many links to it.
  links = Resize(table, links, degree + degree / 2);
  RowMask linked(table.size(), [](size_t /*node*/) { return true; });
  for (const uint32_t node : added) linked.Remove(node);
  std::vector<uint32_t> batch;
  for (size_t done = 0; done < added.size(); done += batch.size()) {
    const std::span<const uint32_t> next = added.subspan(done, std::min(1 + done / kBatchRatio, added.size() - done));
    batch.assign(next.begin(), next.end());
    std::ranges::sort(batch);
    ParallelFor(batch.size(), 4, [&](size_t begin, size_t end) {
      Walk walk(table, {&links, 1}, /*ring=*/false);
      Chooser chooser(table, degree);
      Buffer<uint32_t> words;
      std::vector<uint32_t> seeds;
      for (const uint32_t node : std::span(batch).first(end).subspan(begin)) {
        StopIfCancelled(width * degree * table.row_bytes() / 16);
        ListSeeds(linked, table.size(), node, seeds);
        walk.Start(table.SightOf(node, words), width);
        walk.Seed(seeds);
        while (walk.Step()) {
        }
        links.Set(node, chooser.Choose(walk.pool()));
      }
    });
    LinkBack(table, batch, degree, links);
    for (const uint32_t node : batch) linked.Add(node);
  }
  links = Resize(table, links, degree);
}

Links CarryOver(const NodeTable& table, const Links& earlier, std::span<const uint32_t> numbers) {
  Links links(table.size(), earlier.degree());
  ParallelFor(earlier.size(), 1024, [&](size_t begin, size_t end) {
    std::vector<uint32_t> kept;
    std::vector<uint32_t> heirs;
    Buffer<uint32_t> words;
    Buffer<float> room;
    for (uint32_t old = begin; old < end; ++old) {
      const uint32_t node = numbers[old];
      if (node == kNoNode) continue;
      const auto list_new = [&](uint32_t of, std::vector<uint32_t>& out) {
        out.clear();
        for (const uint32_t link : earlier.of(of)) {
          if (numbers[link] != kNoNode && link != old) out.push_back(numbers[link]);
        }
      };
      list_new(old, kept);
      for (const uint32_t link : earlier.of(old)) {
        if (numbers[link] != kNoNode) continue;
        list_new(link, heirs);
        std::erase_if(heirs, [&](uint32_t heir) { return std::ranges::count(kept, heir) > 0; });
        if (heirs.empty()) continue;
        const std::span<const float> scores = table.Score(table.SightOf(node, words), heirs, room);
        kept.push_back(heirs[std::ranges::min_element(scores) - scores.begin()]);
      }
      links.Set(node, kept);
    }
  });
  return links;
}

}  // namespace knn
