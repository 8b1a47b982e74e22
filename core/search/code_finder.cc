#include "core/search/code_finder.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <mutex>
#include <numeric>
#include <utility>

#include "core/features/archive.h"
#include "core/index/sieve.h"
#include "core/parallel/cancellation.h"
#include "core/parallel/parallel_for.h"

namespace knn {
namespace {

// One query has another thread join in for each so many bytes that it is left to scan.
constexpr size_t kSharedBytes = size_t{2} << 20;
// A query first scans this many of the blocks nearest to it, by itself, for a limit that is nearly its last.
constexpr size_t kSeedBlocks = 8;

// All the blocks of a stretch.
uint32_t FirstBits(size_t count) { return UINT32_MAX >> (kBlockRows - count); }

using Keys = std::array<BoundKey, kBlockRows>;

[[maybe_unused]] const bool kIsEnrolled = Archive::Enroll<CodeFinder>();

}  // namespace

// Some queries on their way through the blocks.
class CodeFinder::Group {
 public:
  Group(const CodeFinder& finder, const Pass& pass, std::span<const Ask> asks, Workspace& workspace)
      : finder_(finder),
        boxes_(finder.prefix_ && finder.prefix_->boxes ? &*finder.prefix_->boxes : nullptr),
        norm_(finder.frame_.ruler().norm),
        kernels_(CodeKernelsFor(norm_)),
        mask_(pass.mask),
        effort_(workspace.effort),
        probes_{.scanned = std::vector<CodeProbe>(asks.size()),
                .full = std::vector<CodeProbe>(finder.prefix_ ? asks.size() : 0)},
        stretches_(finder.cuts_.size() - 1) {
    const size_t stride = PaddedAxes(finder.frame_.axes());
    quads_.resize(2 * asks.size() * stride / 4);
    Buffer<float>& values = workspace.floats;
    values.resize(std::max(values.size(), asks.size() * stride));
    const Quantizer& quantizer = finder.prefix_ ? finder.prefix_->full->quantizer() : finder.blocks_.quantizer();
    for (size_t i = 0; i < asks.size(); ++i) {
      std::fill_n(&values[(i + 1) * stride - kCacheLine], kCacheLine, 0);
      const Frame::Gauge gauge = finder.frame_.CompactQuery(asks[i].query, asks[i].bound, &values[i * stride]);
      const float excess = quantizer.EncodeQuery(&values[i * stride], 0, &quads_[i * stride / 4], probes_.last()[i]);
      seekers_.push_back({.sieve = Sieve(pass.k, gauge.limit), .slack = gauge.slack, .excess = excess});
    }
    std::iota(stretches_.begin(), stretches_.end(), 0);
    if (finder.prefix_) EncodePrefixes(values.data(), stride);
    if (boxes_ != nullptr) Seed(pass.k);
  }

  size_t bytes_left() const { return finder_.blocks_.bytes() / (finder_.cuts_.size() - 1) * stretches_.size(); }

  // Takes stretches until none is left. Several threads can do so at once.
  void Scan() {
    Probes probes = probes_;
    std::unique_lock lock(mutex_);
    while (taken_ < stretches_.size()) {
      const size_t stretch = stretches_[taken_++];
      for (size_t i = 0; i < seekers_.size(); ++i) SetLimit(i, probes);
      lock.unlock();
      for (size_t i = 0; i < seekers_.size(); ++i)
        probes.scanned[i].blocks = BlocksFor(i, stretch, probes.scanned[i].limit);
      const Effort effort = ScanStretch(stretch, 0, seekers_.size(), probes);
      StopIfCancelled(effort.work);
      lock.lock();
      Sift(0, seekers_.size(), probes, effort);
    }
  }

  void Propose(Workspace& workspace) {
    for (Seeker& seeker : seekers_) {
      workspace.Propose(seeker.sieve.size(), [&](uint32_t* out) { return seeker.sieve.Finish(out); });
    }
  }

 private:
  struct Probes {
    std::vector<CodeProbe>& last() { return full.empty() ? scanned : full; }

    std::vector<CodeProbe> scanned;  // For the blocks.
    std::vector<CodeProbe> full;     // For the full codes, if the blocks hold a prefix.
  };

  struct Seeker {
    Sieve sieve;
    float slack;  // As in Frame::Gauge.
    float excess;
  };

  // A query among the boxes.
  struct Place {
    Probe probe;
    std::vector<BoundKey> nearest;  // The lowest key of each stretch.
    size_t home = 0;                // The stretch that it was seeded in, and with which blocks.
    uint32_t seeds = 0;
  };

  void EncodePrefixes(const float* values, size_t stride) {
    const Projection& projection = finder_.prefix_->projection;
    const size_t count = seekers_.size();
    const size_t size = projection.size();
    parts_.resize(count * size);
    std::vector<double> squares(count);
    projection.Project(values, count, parts_.data(), squares.data());
    Buffer<float> prefix(PaddedAxes(size));
    for (size_t i = 0; i < count; ++i) {
      const float error = projection.WritePrefix(&parts_[i * size], squares[i], size, prefix.data());
      finder_.blocks_.quantizer().EncodeQuery(prefix.data(), error, &quads_[(count + i) * stride / 4],
                                              probes_.scanned[i]);
      if (boxes_ != nullptr)
        BlockBoxes::Aim(&parts_[i * size], projection.ErrorOfParts(squares[i]), places_.emplace_back().probe);
    }
    effort_.work += count * stride * size / kBlockRows;
  }

  // Scans each query's nearest blocks. Then lists the stretches that some query still needs, the nearest first.
  void Seed(size_t k) {
    std::vector<double> remoteness(stretches_.size());
    std::vector<bool> needed(stretches_.size());
    alignas(64) Keys keys;
    for (size_t i = 0; i < seekers_.size(); ++i) {
      Place& place = places_[i];
      place.nearest.resize(stretches_.size());
      for (const size_t stretch : stretches_)
        place.nearest[stretch] = boxes_->Score(box_kernels_, stretch, place.probe, keys.data());
      place.home = std::ranges::min_element(place.nearest) - place.nearest.begin();
      BoundKey key = boxes_->Score(box_kernels_, place.home, place.probe, keys.data());
      for (size_t count = 0; count < kSeedBlocks + k / 8; ++count, key = box_kernels_.next_bound(keys.data(), key)) {
        if (!IsWithin(key, place.probe.LimitFor(SetLimit(i, probes_)))) break;
        place.seeds |= probes_.scanned[i].blocks = uint32_t{1} << PlaceOf(key);
        Sift(i, i + 1, probes_, ScanStretch(place.home, i, i + 1, probes_));
      }
      const float limit = place.probe.LimitFor(SetLimit(i, probes_));
      for (const size_t stretch : stretches_) {
        remoteness[stretch] += place.nearest[stretch];
        needed[stretch] = needed[stretch] || IsWithin(place.nearest[stretch], limit);
      }
    }
    effort_.work += seekers_.size() * stretches_.size() * 8 * BlockBoxes::kAxes;
    std::erase_if(stretches_, [&](size_t stretch) { return !needed[stretch]; });
    std::ranges::stable_sort(stretches_, {}, [&](size_t stretch) { return remoteness[stretch]; });
  }

  float SetLimit(size_t i, Probes& probes) const {
    return probes.scanned[i].limit = probes.last()[i].limit = Widen(seekers_[i].sieve.limit() + seekers_[i].slack);
  }

  // The blocks of a stretch that a query has yet to scan.
  uint32_t BlocksFor(size_t i, size_t stretch, float length) const {
    if (boxes_ == nullptr) return FirstBits(finder_.cuts_[stretch + 1] - finder_.cuts_[stretch]);
    const Place& place = places_[i];
    const float limit = place.probe.LimitFor(length);
    if (!IsWithin(place.nearest[stretch], limit)) return 0;
    alignas(64) Keys keys;
    boxes_->Score(box_kernels_, stretch, place.probe, keys.data());
    uint32_t blocks = 0;
    for (size_t block = 0; block < kBlockRows; ++block)
      blocks |= static_cast<uint32_t>(IsWithin(keys[block], limit)) << block;
    return stretch == place.home ? blocks & ~place.seeds : blocks;
  }

  // Leaves the hits of queries [first, end) in their last probes.
  Effort ScanStretch(size_t stretch, size_t first, size_t end, Probes& probes) const {
    const CodeBlocks& blocks = finder_.blocks_;
    blocks.Scan(kernels_, finder_.cuts_[stretch], mask_, std::span(probes.scanned).first(end).subspan(first));
    Effort effort;
    for (size_t i = first; i < end; ++i) {
      CodeProbe& scanned = probes.scanned[i];
      effort.distances += std::popcount(scanned.blocks) * kBlockRows;
      effort.work += std::popcount(scanned.blocks) * (3 * blocks.quads() / 2 + 12);
      if (probes.full.empty() || scanned.hits.empty()) continue;
      effort.work += scanned.hits.size() * (20 + finder_.frame_.axes() / 8);
      finder_.prefix_->full->Rescan(kernels_, scanned, probes.full[i]);
    }
    return effort;
  }

  // Takes in what ScanStretch left.
  void Sift(size_t first, size_t end, Probes& probes, const Effort& effort) {
    effort_ += effort;
    for (size_t i = first; i < end; ++i) {
      Seeker& seeker = seekers_[i];
      for (const CodeHit& hit : probes.last()[i].hits) {
        seeker.sieve.Offer(norm_, hit, seeker.slack, seeker.excess + finder_.blocks_.excess(hit.row));
      }
      probes.last()[i].hits.clear();
    }
  }

  const CodeFinder& finder_;
  const BlockBoxes* boxes_;
  Norm norm_;
  const CodeKernels& kernels_;
  const Kernels& box_kernels_ = KernelsFor(Norm::kL2);
  const RowMask& mask_;
  Effort& effort_;
  Buffer<uint32_t> quads_;
  Buffer<float> parts_;
  Probes probes_;
  std::vector<Place> places_;
  std::vector<size_t> stretches_;  // In the order to scan them.

  std::mutex mutex_;  // Guards the rest, and the effort.
  std::vector<Seeker> seekers_;
  size_t taken_ = 0;
};

CodeFinder::CodeFinder(Frame frame, CodeBlocks blocks, std::optional<Prefix> prefix)
    : frame_(std::move(frame)), blocks_(std::move(blocks)), prefix_(std::move(prefix)), cuts_{0} {
  // With no boxes to seed it by, the limit falls quickly at first.
  const size_t fewest = prefix_ && prefix_->boxes ? kBlockRows : 1;
  while (cuts_.back() < blocks_.block_count()) {
    cuts_.push_back(std::min(cuts_.back() + std::clamp(cuts_.back() / 3, fewest, kBlockRows), blocks_.block_count()));
  }
}

void CodeFinder::Propose(const Pass& pass, Workspace& workspace) const {
  for (size_t first = 0; first < pass.asks.size(); first += kMostCodeProbes) {
    Group group(*this, pass, pass.asks.subspan(first, std::min(kMostCodeProbes, pass.asks.size() - first)), workspace);
    const size_t threads = pass.asks.size() == 1 ? std::min(ThreadCount(), 1 + group.bytes_left() / kSharedBytes) : 1;
    ParallelFor(threads, 1, [&](size_t /*begin*/, size_t /*end*/) { group.Scan(); });
    group.Propose(workspace);
  }
}

// Where rows tie, each query may keep them all. A large tile's lists then take no more memory than the rows do.
size_t CodeFinder::tile() const {
  return std::clamp<size_t>(std::max(frame_.axes() / 3, (size_t{1} << 19) / blocks_.block_count()), 16,
                            kMostCodeProbes);
}

void CodeFinder::Transfer(Archive& archive) { archive(frame_, blocks_, prefix_, cuts_); }

size_t CodeFinder::bytes() const {
  const size_t own = frame_.bytes() + blocks_.bytes();
  if (!prefix_) return own;
  return own + prefix_->projection.bytes() + prefix_->full->bytes() + (prefix_->boxes ? prefix_->boxes->bytes() : 0);
}

}  // namespace knn
