#include "core/search/code_screen.h"

#include <algorithm>
#include <utility>

#include "core/features/archive.h"
#include "core/search/coded_rows.h"
#include "core/search/coding.h"

namespace knn {
namespace {

constexpr size_t kPrefixSize = 64;

CodedRows Encode(const Coding& coding) {
  if (!coding.CanProject(kPrefixSize)) return {.frame = coding.frame(), .full = coding.Encode(nullptr)};
  Coding::Projected projected = coding.FitProjection(kPrefixSize);
  CodeTable full = coding.Encode(&projected);
  CodeTable prefixes = coding.EncodePrefixes(projected, kPrefixSize, {});
  return {.frame = coding.frame(),
          .full = std::move(full),
          .prefixes = CodedRows::Prefixes{std::move(projected.projection), std::move(prefixes)}};
}

class CodeLens final : public Screen::Lens {
 public:
  CodeLens(const CodedRows& rows, const Space& space) : rows_(rows), space_(space), query_(rows, 1) {}

  void Focus(const Ask& ask, size_t k) override {
    bound_ = ask.bound;
    query_.Encode({&ask, 1});
    sieve_ = Sieve(k, query_.gauge(0).limit);
  }

  // A few at a time while the limit falls quickly.
  void Offer(std::span<const uint32_t> rows) override {
    while (!rows.empty()) {
      const size_t count = std::min<size_t>(rows.size(), sieve_.is_full() ? 256 : 32);
      for (const CodeHit& hit : query_.Rescan(0, rows.first(count), sieve_.limit(), /*by_prefix=*/true)) {
        query_.Offer(0, hit, hit.row, sieve_);
      }
      rows = rows.subspan(count);
    }
  }

  double bound() const override {
    if (!sieve_.is_full()) return bound_;
    return std::min(bound_, space_.DistanceOfLength(sieve_.limit() / rows_.frame.per_unit()) * (1 + 0x1p-20));
  }
  void Propose(Workspace& workspace) override {
    workspace.Propose(sieve_.size(), [&](uint32_t* out) { return sieve_.Finish(out); });
  }

 private:
  const CodedRows& rows_;
  const Space& space_;
  CodedQueries query_;
  double bound_ = 0;
  Sieve sieve_{0, 0};
};

class CodeScreen final : public Screen {
 public:
  explicit CodeScreen(const Coding& coding) : rows_(Encode(coding)) {}

  std::unique_ptr<Lens> NewLens(const Embedding& rows) const override {
    return std::make_unique<CodeLens>(rows_, rows.space());
  }
  uint64_t row_work() const override { return kFetchWork + rows_.frame.axes() / (rows_.prefixes ? 48 : 6); }
  size_t bytes() const override { return rows_.bytes(); }

  CodeScreen() = default;
  void Transfer(Archive& archive) override { archive(rows_); }

 private:
  CodedRows rows_;
};

[[maybe_unused]] const bool kIsEnrolled = Archive::Enroll<CodeScreen>();

}  // namespace

std::unique_ptr<const Screen> BuildCodeScreen(const Embedding& rows) {
  return std::make_unique<CodeScreen>(Coding(rows));
}

}  // namespace knn
