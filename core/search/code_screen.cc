// A cascade: each row meets a prefix of one cache line, then a longer one, and only then its full codes. The rows that
// look nearest skip ahead, and the rest wait until the limit is at its tightest.
#include "core/search/code_screen.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <optional>
#include <ranges>
#include <utility>
#include <vector>

#include "core/features/archive.h"
#include "core/search/coded_rows.h"
#include "core/search/coding.h"

namespace knn {
namespace {

constexpr std::array kPrefixSizes = {kCacheLine, 3 * kCacheLine};

class CodeScreen final : public Screen {
 public:
  explicit CodeScreen(const Coding& coding) : CodeScreen(coding, FitProjection(coding)) {}

  std::unique_ptr<Lens> NewLens(const Pass& pass) const override { return std::make_unique<CodeLens>(*this, pass); }
  uint64_t row_work() const override { return projection_ ? kFetchWork / 2 : FullWork(); }
  size_t bytes() const override {
    size_t total = rows_.bytes() + (projection_ ? projection_->bytes() : 0);
    for (const CodeTable& table : prefixes_) total += table.bytes();
    return total;
  }

  CodeScreen() = default;
  void Transfer(Archive& archive) override { archive(rows_, projection_, prefixes_); }

 private:
  class CodeLens final : public Lens {
   public:
    CodeLens(const CodeScreen& screen, const Pass& pass)
        : screen_(screen), pass_(pass), queries_(screen.rows_, pass.asks.size()) {
      queries_.Encode(pass.asks);
      if (!screen.projection_) return;
      parts_.resize(pass.asks.size() * screen.projection_->size());
      squares_.resize(pass.asks.size());
      screen.projection_->Project(queries_.values(0), pass.asks.size(), parts_.data(), squares_.data());
    }

    void Focus(size_t ask) override {
      ask_ = ask;
      sieve_ = Sieve(pass_.k, queries_.gauge(ask).limit);
      nearest_.clear();
      alignas(kCacheLine) std::array<float, kPrefixSizes.back()> values;
      for (size_t i = 0; i < screen_.prefixes_.size(); ++i) {
        const Projection& projection = *screen_.projection_;
        const float error =
            projection.WritePrefix(&parts_[ask * projection.size()], squares_[ask], kPrefixSizes[i], values.data());
        screen_.prefixes_[i].quantizer().EncodeQuery(values.data(), error, quads_[i].data(), probes_[i]);
        probes_[i].hits.clear();
      }
    }

    void Offer(std::span<const uint32_t> rows) override { screen_.projection_ ? Meet(0, rows) : Sift(rows); }

    double bound() const override {
      const double own = pass_.asks[ask_].bound;
      if (!sieve_.is_full()) return own;
      const double length = sieve_.limit() / screen_.rows_.frame.per_unit();
      return std::min(own, pass_.rows.space().DistanceOfLength(length) * (1 + 0x1p-20));
    }

    void Propose(Workspace& workspace) override {
      for (size_t i = 0; i < screen_.prefixes_.size(); ++i) {
        const std::span<const uint32_t> rows = Survivors(i);
        const bool is_last = i + 1 == screen_.prefixes_.size();
        workspace.effort.work += rows.size() * (is_last ? screen_.FullWork() : 2 * kFetchWork);
        nearest_.clear();
        is_last ? Sift(rows) : Meet(i + 1, rows);
      }
      workspace.Propose(sieve_.size(), [&](uint32_t* out) { return sieve_.Finish(out); });
    }

   private:
    // Adds to a prefix's hits, but for those that look nearest, which it sifts at once.
    void Meet(size_t prefix, std::span<const uint32_t> rows) {
      std::vector<CodeHit>& waiting = probes_[prefix].hits;
      size_t kept = waiting.size();
      probes_[prefix].limit = Widen(sieve_.limit());
      screen_.prefixes_[prefix].Rescan(kernels_, rows, probes_[prefix]);
      const std::span<const CodeHit> fresh = std::span(waiting).subspan(kept);
      const float cut = CutAfter(fresh);
      some_.clear();
      for (const CodeHit& hit : fresh) {
        if (hit.score > cut) {
          waiting[kept++] = hit;
        } else {
          some_.push_back(hit.row);
        }
      }
      waiting.resize(kept);
      Sift(some_);
    }

    // The highest score among those that look nearest, once these hits count too.
    float CutAfter(std::span<const CodeHit> hits) {
      const size_t most = pass_.k + 2;
      const auto cut = [&] {
        return nearest_.size() < most ? std::numeric_limits<float>::infinity() : nearest_.back();
      };
      for (const float before = cut(); const CodeHit& hit : hits) {
        if (hit.score < before) nearest_.push_back(hit.score);
      }
      if (nearest_.size() >= most) {
        std::ranges::nth_element(nearest_, nearest_.begin() + most - 1);
        nearest_.resize(most);
      }
      return cut();
    }

    // The rows of a prefix's hits that are still within the limit. Their error would add to a length in full only if
    // the rounding of every component pointed along the gap. Four standard deviations of that cosine are allowed for.
    std::span<const uint32_t> Survivors(size_t prefix) {
      const float limit = Widen(sieve_.limit());
      const float cosine = 3 / std::sqrt(static_cast<float>(kPrefixSizes[prefix]));
      some_.resize(probes_[prefix].hits.size());
      size_t count = 0;
      for (const CodeHit& hit : probes_[prefix].hits) {
        some_[count] = hit.row;
        count += hit.score > limit * limit + hit.error * (hit.error + 2 * cosine * limit) ? 0 : 1;
      }
      return std::span(some_).first(count);
    }

    // By their full codes, and a few at a time while the limit falls quickly.
    void Sift(std::span<const uint32_t> rows) {
      while (!rows.empty()) {
        const size_t count = std::min<size_t>(rows.size(), sieve_.is_full() ? 256 : 32);
        for (const CodeHit& hit : queries_.Rescan(ask_, rows.first(count), sieve_.limit(), /*by_prefix=*/false)) {
          queries_.Offer(ask_, hit, hit.row, sieve_);
        }
        rows = rows.subspan(count);
      }
    }

    alignas(kCacheLine) std::array<std::array<uint32_t, kPrefixSizes.back() / 4>, kPrefixSizes.size()> quads_;
    const CodeScreen& screen_;
    const Pass& pass_;
    const CodeKernels& kernels_ = CodeKernelsFor(Norm::kL2);
    CodedQueries queries_;
    // As Projection::Project writes them, for each query.
    Buffer<float> parts_;
    std::vector<double> squares_;

    size_t ask_ = 0;
    Sieve sieve_{0, 0};
    std::array<CodeProbe, kPrefixSizes.size()> probes_;
    std::vector<float> nearest_;  // The lowest scores on the prefix in use.
    Buffer<uint32_t> some_;
  };

  uint64_t FullWork() const { return kFetchWork + rows_.frame.axes() / 6; }

  static std::optional<Coding::Projected> FitProjection(const Coding& coding) {
    for (const size_t size : kPrefixSizes | std::views::reverse) {
      if (coding.CanProject(size)) return coding.FitProjection(size);
    }
    return std::nullopt;
  }

  CodeScreen(const Coding& coding, std::optional<Coding::Projected> projected)
      : rows_{.frame = coding.frame(), .full = coding.Encode(projected ? &*projected : nullptr)} {
    if (!projected) return;
    for (const size_t size : kPrefixSizes) {
      if (size <= projected->projection.size()) prefixes_.push_back(coding.EncodePrefixes(*projected, size, {}));
    }
    projection_ = std::move(projected->projection);
  }

  CodedRows rows_;
  std::optional<Projection> projection_;
  std::vector<CodeTable> prefixes_;  // With a projection, for the first of kPrefixSizes or for both.
};

[[maybe_unused]] const bool kIsEnrolled = Archive::Enroll<CodeScreen>();

}  // namespace

std::unique_ptr<const Screen> BuildCodeScreen(const Embedding& rows) {
  return std::make_unique<CodeScreen>(Coding(rows));
}

}  // namespace knn
