#include "core/search/code_screen.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "core/index/sieve.h"
#include "core/search/coding.h"

namespace knn {
namespace {

constexpr size_t kPrefixSize = 64;

class CodeScreen final : public Screen {
 public:
  explicit CodeScreen(const Coding& coding) : frame_(coding.frame()) {
    if (!coding.CanProject(kPrefixSize)) {
      full_ = coding.Encode(nullptr);
      return;
    }
    Coding::Projected projected = coding.FitProjection(kPrefixSize);
    full_ = coding.Encode(&projected);
    prefixes_ = coding.EncodePrefixes(projected, kPrefixSize, {});
    projection_ = std::move(projected.projection);
  }

  std::unique_ptr<Lens> NewLens(const Embedding& rows) const override {
    return std::make_unique<CodeLens>(*this, rows.space());
  }
  uint64_t row_work() const override { return kFetchWork + frame_.axes() / (prefixes_ ? 48 : 6); }
  size_t bytes() const override { return full_->bytes() + (prefixes_ ? prefixes_->bytes() + projection_->bytes() : 0); }

 private:
  class CodeLens final : public Lens {
   public:
    CodeLens(const CodeScreen& screen, const Space& space)
        : screen_(screen),
          space_(space),
          values_(PaddedAxes(screen.frame_.axes()), 0),
          parts_(2 * kPrefixSize),
          quads_((values_.size() + kPrefixSize) / 4) {}

    void Focus(const Ask& ask, size_t k) override {
      bound_ = ask.bound;
      sieve_ = Sieve(k, screen_.frame_.LimitFor(ask.bound));
      screen_.frame_.Compact(ask.query, values_.data());
      excess_ = screen_.full_->quantizer().EncodeQuery(values_.data(), 0, quads_.data(), full_);
      if (!screen_.prefixes_) return;
      double squares = 0;
      screen_.projection_->Project(values_.data(), 1, parts_.data(), &squares);
      const float error = screen_.projection_->WritePrefix(parts_.data(), squares, kPrefixSize, &parts_[kPrefixSize]);
      screen_.prefixes_->quantizer().EncodeQuery(&parts_[kPrefixSize], error, &quads_[values_.size() / 4], prefix_);
    }

    // A few at a time while the limit falls quickly.
    void Offer(std::span<const uint32_t> rows) override {
      const Norm norm = screen_.frame_.ruler().norm;
      const CodeKernels& kernels = CodeKernelsFor(norm);
      while (!rows.empty()) {
        rows_.resize(std::min<size_t>(rows.size(), sieve_.is_full() ? 256 : 32));
        for (size_t i = 0; i < rows_.size(); ++i) rows_[i].row = rows[i];
        rows = rows.subspan(rows_.size());
        full_.limit = prefix_.limit = Widen(sieve_.limit());
        full_.hits.clear();
        prefix_.hits.clear();
        if (screen_.prefixes_) screen_.prefixes_->Rescan(kernels, rows_, prefix_);
        screen_.full_->Rescan(kernels, screen_.prefixes_ ? prefix_.hits : rows_, full_);
        for (const CodeHit& hit : full_.hits) sieve_.Offer(norm, hit, 0, excess_ + screen_.full_->excess(hit.row));
      }
    }

    double bound() const override {
      if (!sieve_.is_full()) return bound_;
      return std::min(bound_, space_.DistanceOfLength(sieve_.limit() / screen_.frame_.per_unit()) * (1 + 0x1p-20));
    }
    void Propose(Workspace& workspace) override {
      workspace.Propose(sieve_.size(), [&](uint32_t* out) { return sieve_.Finish(out); });
    }

   private:
    const CodeScreen& screen_;
    const Space& space_;
    Buffer<float> values_;
    Buffer<float> parts_;  // And then the prefix.
    Buffer<uint32_t> quads_;
    CodeProbe full_;
    CodeProbe prefix_;
    std::vector<CodeHit> rows_;
    double bound_ = 0;
    float excess_ = 0;
    Sieve sieve_{0, 0};
  };

  Frame frame_;
  std::optional<CodeTable> full_;
  std::optional<Projection> projection_;
  std::optional<CodeTable> prefixes_;
};

}  // namespace

std::unique_ptr<const Screen> BuildCodeScreen(const Embedding& rows) {
  return std::make_unique<CodeScreen>(Coding(rows));
}

}  // namespace knn
