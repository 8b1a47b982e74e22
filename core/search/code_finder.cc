#include "core/search/code_finder.h"

#include <algorithm>
#include <cmath>
#include <mutex>
#include <utility>

#include "core/index/blocks.h"
#include "core/index/sieve.h"
#include "core/parallel/parallel_for.h"

namespace knn {
namespace {

// One query has other threads join in from this size up.
constexpr size_t kSharedBytes = size_t{2} << 20;

// Covers the rounding of a length, and of the sums that it takes part in.
float Widen(float length) { return length + std::abs(length) * 0x1p-20F; }

}  // namespace

// Some queries on their way through the blocks.
class CodeFinder::Group {
 public:
  Group(const CodeFinder& finder, const Pass& pass, Workspace& workspace)
      : finder_(finder),
        norm_(finder.frame_.ruler().norm),
        kernels_(CodeKernelsFor(norm_)),
        mask_(pass.mask),
        scanned_(pass.asks.size()),
        full_(finder.prefix_ ? pass.asks.size() : 0) {
    const size_t count = pass.asks.size();
    const size_t stride = PaddedAxes(finder.frame_.axes());
    quads_.resize(2 * count * stride / 4);
    Buffer<float>& values = workspace.floats;
    values.resize(std::max(values.size(), count * stride));
    const Quantizer& quantizer = finder.prefix_ ? finder.prefix_->full->quantizer() : finder.blocks_.quantizer();
    for (size_t i = 0; i < count; ++i) {
      std::fill_n(&values[(i + 1) * stride - kCacheLine], kCacheLine, 0);
      const Frame::Gauge gauge =
          finder.frame_.CompactQuery(pass.asks[i].query, pass.asks[i].bound, &values[i * stride]);
      CodeProbe& probe = (finder.prefix_ ? full_ : scanned_)[i];
      const float excess = quantizer.EncodeQuery(&values[i * stride], 0, &quads_[i * stride / 4], probe);
      seekers_.push_back({.sieve = Sieve(pass.k, Widen(gauge.limit)), .slack = gauge.slack, .excess = excess});
    }
    if (finder.prefix_) EncodePrefixes(values.data(), stride, workspace.effort);
  }

  // Takes stretches of blocks until none is left. Several threads can do so at once.
  void Scan(Effort& effort) {
    std::vector<CodeProbe> scanned = scanned_;
    std::vector<CodeProbe> full = full_;
    std::vector<CodeProbe>& last = full.empty() ? scanned : full;
    uint64_t looked_up = 0;
    std::unique_lock lock(mutex_);
    while (next_cut_ + 1 < finder_.cuts_.size()) {
      const size_t cut = next_cut_++;
      for (size_t i = 0; i < scanned.size(); ++i) {
        scanned[i].limit = last[i].limit = Widen(seekers_[i].sieve.limit() + seekers_[i].slack);
      }
      lock.unlock();
      finder_.blocks_.Scan(kernels_, finder_.cuts_[cut], finder_.cuts_[cut + 1], mask_, scanned);
      for (size_t i = 0; i < full.size(); ++i) {
        finder_.prefix_->full->Rescan(kernels_, scanned[i].hits, full[i]);
        looked_up += scanned[i].hits.size();
        scanned[i].hits.clear();
      }
      lock.lock();
      for (size_t i = 0; i < last.size(); ++i) Sift(last[i].hits, seekers_[i]);
    }
    effort.work += looked_up * (40 + finder_.frame_.axes() / 4);
  }

  void Propose(const Embedding& rows, Workspace& workspace) {
    for (size_t i = 0; i < seekers_.size(); ++i) {
      Sieve& sieve = seekers_[i].sieve;
      const size_t count = sieve.Sweep();
      workspace.Propose(count, [&](uint32_t* out) {
        sieve.Write(out);
        return count;
      });
      rows.Prefetch(workspace.proposed(i));
    }
  }

 private:
  struct Seeker {
    Sieve sieve;
    float slack;
    float excess;
  };

  void EncodePrefixes(const float* values, size_t stride, Effort& effort) {
    const Projection& projection = finder_.prefix_->projection;
    const size_t count = scanned_.size();
    const size_t size = projection.size();
    Buffer<float> parts(count * size);
    std::vector<double> squares(count);
    projection.Project(values, count, parts.data(), squares.data());
    Buffer<float> prefix(PaddedAxes(size));
    for (size_t i = 0; i < count; ++i) {
      const float error = projection.WritePrefix(&parts[i * size], squares[i], size, prefix.data());
      finder_.blocks_.quantizer().EncodeQuery(prefix.data(), error, &quads_[(count + i) * stride / 4], scanned_[i]);
    }
    effort.work += count * stride * size / kBlockRows;
  }

  void Sift(std::vector<CodeHit>& hits, Seeker& seeker) const {
    for (const CodeHit& hit : hits) {
      const float length = norm_ == Norm::kL2 ? std::sqrt(std::max(hit.score, 0.0F)) : hit.score;
      const float error = hit.error + seeker.slack;
      seeker.sieve.Offer(hit.row, -Widen(error - length),
                         Widen(length + error + seeker.excess + finder_.blocks_.excess(hit.row)));
    }
    hits.clear();
  }

  const CodeFinder& finder_;
  Norm norm_;
  const CodeKernels& kernels_;
  const RowMask& mask_;
  Buffer<uint32_t> quads_;
  std::vector<CodeProbe> scanned_;  // For the blocks.
  std::vector<CodeProbe> full_;     // For the full codes, if the blocks hold a prefix.

  std::mutex mutex_;  // Guards the rest, and the effort.
  std::vector<Seeker> seekers_;
  size_t next_cut_ = 0;
};

CodeFinder::CodeFinder(Frame frame, CodeBlocks blocks, std::optional<Prefix> prefix)
    : frame_(std::move(frame)), blocks_(std::move(blocks)), prefix_(std::move(prefix)), cuts_{0} {
  // The limit falls quickly at first.
  while (cuts_.back() < blocks_.block_count()) {
    const size_t stretch = std::clamp<size_t>(cuts_.back() / 3, 1, CodeBlocks::kMostBlocks);
    cuts_.push_back(std::min(cuts_.back() + stretch, blocks_.block_count()));
  }
}

void CodeFinder::Propose(const Pass& pass, Workspace& workspace) const {
  Group group(*this, pass, workspace);
  const size_t threads = pass.asks.size() == 1 ? std::min(ThreadCount(), 1 + blocks_.bytes() / kSharedBytes) : 1;
  ParallelFor(threads, 1, [&](size_t /*begin*/, size_t /*end*/) { group.Scan(workspace.effort); });
  group.Propose(pass.rows, workspace);
  workspace.effort.distances += pass.asks.size() * blocks_.block_count() * kBlockRows;
  workspace.effort.work += pass.asks.size() * ScanWork(pass.rows.size(), blocks_.quantizer().axes());
}

size_t CodeFinder::bytes() const {
  return frame_.bytes() + blocks_.bytes() + (prefix_ ? prefix_->projection.bytes() + prefix_->full->bytes() : 0);
}

uint64_t CodeFinder::ScanWork(size_t rows, size_t axes) { return BlockCount(rows) * (3 * QuadCount(axes) / 2 + 8); }

}  // namespace knn
