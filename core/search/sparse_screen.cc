// Each entry has a slot, and a query a table of its weights' magnitudes by slot. Entries that share a slot only raise
// the product. Under jaccard a row's signature, a bit for each slot, turns most rows away before that.
#include "core/search/sparse_screen.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <numeric>

#include "core/features/archive.h"
#include "core/search/measuring_lens.h"
#include "core/search/sparse_weights.h"

namespace knn {
namespace {

constexpr size_t kSlots = size_t{1} << 13;
constexpr size_t kSignatureBits = (kSignatureWords - 1) * 32;
// Smaller sets are as quick without one, and larger ones fill it up.
constexpr size_t kFewestSigned = 16;
constexpr size_t kMostSigned = 200;

uint16_t SlotOf(const SparseRows& rows, size_t entry) { return rows.HashOf(entry) % kSlots; }

void Sign(uint16_t slot, uint32_t* signature) { signature[slot % kSignatureBits / 32] |= uint32_t{1} << slot % 32; }

class SparseScreen final : public Screen {
 public:
  explicit SparseScreen(const Embedding& rows)
      : metric_(SparseMetricOf(rows.space().metric())),
        slots_(rows.rows().sparse.entry_count()),
        mean_size_(slots_.size() / rows.size()) {
    const SparseRows& sparse = rows.rows().sparse;
    for (size_t entry = 0; entry < slots_.size(); ++entry) slots_[entry] = SlotOf(sparse, entry);
    if (metric_ != SparseMetric::kJaccard || mean_size_ < kFewestSigned || mean_size_ > kMostSigned) return;
    signatures_.assign(rows.size() * kSignatureWords, 0);
    for (size_t row = 0; row < rows.size(); ++row) {
      for (const uint16_t slot : SlotsOf(sparse, row)) Sign(slot, &signatures_[row * kSignatureWords]);
      signatures_[(row + 1) * kSignatureWords - 1] = SlotsOf(sparse, row).size();
    }
  }

  std::unique_ptr<Lens> NewLens(const Embedding& rows) const override {
    return std::make_unique<SparseLens>(*this, rows);
  }
  uint64_t row_work() const override {
    return 2 * kFetchWork + (signatures_.empty() ? 2 * mean_size_ : mean_size_ / 4);
  }
  size_t bytes() const override { return BytesOf(slots_) + BytesOf(signatures_); }

  SparseScreen() = default;
  // It is laid out as the rows are, and those that are gone come back with other sizes.
  void Transfer(Archive& archive) override {
    if (archive.is_reading()) *this = SparseScreen(archive.rows());
  }

 private:
  std::span<const uint16_t> SlotsOf(const SparseRows& rows, size_t row) const {
    return std::span(slots_).first(rows.end(row)).subspan(rows.begin(row));
  }

  class SparseLens final : public MeasuringLens {
   public:
    SparseLens(const SparseScreen& screen, const Embedding& rows)
        : MeasuringLens(rows), screen_(screen), rows_(rows.rows().sparse) {}

    void Focus(const Ask& ask, size_t k) override {
      MeasuringLens::Focus(ask, k);
      const SparseRows& rows = ask.query.rows->sparse;
      const SparseWeights weights(screen_.metric_, rows, ask.query.row);
      squares_ = weights.squares;
      table_.fill(0);
      signature_.fill(0);
      for (size_t entry = rows.begin(ask.query.row); entry < rows.end(ask.query.row); ++entry) {
        const uint16_t slot = SlotOf(rows, entry);
        table_[slot] += static_cast<float>(std::abs(weights.Of(rows.value(entry))));
        Sign(slot, signature_.data());
      }
      unsigned_members_ = squares_;
      for (const uint32_t word : signature_) unsigned_members_ -= std::popcount(word);
    }

    // The likeliest are measured first, so that the bound falls before the others are reached.
    void Offer(std::span<const uint32_t> rows) override {
      if (!screen_.signatures_.empty()) rows = PassSignatures(rows);
      KeepWithinBound(rows);
      std::ranges::make_heap(kept_, std::greater());
      for (; !kept_.empty() && kept_.front().first <= bound(); kept_.pop_back()) {
        std::ranges::pop_heap(kept_, std::greater());
        MeasuringLens::Offer({&kept_.back().second, 1});
      }
    }

   private:
    std::span<const uint32_t> PassSignatures(std::span<const uint32_t> rows) {
      passed_.resize(rows.size());
      const double similarity = 1 - std::min(bound(), 1.0);
      const double share = similarity / (1 + similarity) * (1 - kProductError);
      const size_t count = KernelsFor(Norm::kJaccard)
                               .pass_signatures(screen_.signatures_.data(), signature_.data(),
                                                share * squares_ - unsigned_members_, share, rows, passed_.data());
      return std::span(passed_).first(count);
    }

    void KeepWithinBound(std::span<const uint32_t> rows) {
      constexpr size_t kAhead = 8;
      kept_.clear();
      for (size_t i = 0; i < rows.size(); ++i) {
        if (i + 2 * kAhead < rows.size()) Prefetch(&rows_.ends[rows[i + 2 * kAhead]]);
        if (i + kAhead < rows.size()) Prefetch(screen_.SlotsOf(rows_, rows[i + kAhead]));
        const SparseWeights weights(screen_.metric_, rows_, rows[i]);
        const std::span<const uint16_t> slots = screen_.SlotsOf(rows_, rows[i]);
        const auto asked = [this](uint16_t slot) { return table_[slot]; };
        const auto times = [&](uint16_t slot, float value) { return asked(slot) * std::abs(weights.Of(value)); };
        const double product =
            weights.is_set || rows_.values.empty()
                ? std::transform_reduce(slots.begin(), slots.end(), 0.0F, std::plus(), asked) * weights.Of(1)
                : std::transform_reduce(slots.begin(), slots.end(), rows_.values.begin() + rows_.begin(rows[i]), 0.0,
                                        std::plus(), times);
        const double least = LeastDistance(screen_.metric_, product, squares_, weights.squares);
        if (least <= bound()) kept_.emplace_back(least, rows[i]);
      }
    }

    const SparseScreen& screen_;
    const SparseRows& rows_;
    double squares_ = 0;
    double unsigned_members_ = 0;  // Those of the query that share their bit with another.
    alignas(kCacheLine) std::array<uint32_t, kSignatureWords> signature_{};
    std::array<float, kSlots> table_{};
    Buffer<uint32_t> passed_;
    std::vector<std::pair<double, uint32_t>> kept_;  // The least distance of a row, and the row.
  };

  SparseMetric metric_;
  Buffer<uint16_t> slots_;  // For each entry of the rows.
  size_t mean_size_;
  Buffer<uint32_t> signatures_;
};

[[maybe_unused]] const bool kIsEnrolled = Archive::Enroll<SparseScreen>();

}  // namespace

std::unique_ptr<const Screen> BuildSparseScreen(const Embedding& rows) { return std::make_unique<SparseScreen>(rows); }

}  // namespace knn
