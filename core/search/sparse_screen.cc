// Each entry has a slot, and a query a table of its weights' magnitudes by slot. Entries that share a slot only raise
// the product. Under jaccard a row's signature, a bit for each slot, turns most rows away before that.
#include "core/search/sparse_screen.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <optional>
#include <queue>

#include "core/features/archive.h"
#include "core/metric/signatures.h"
#include "core/search/best.h"
#include "core/search/sparse_weights.h"

namespace knn {
namespace {

constexpr size_t kSlots = size_t{1} << 13;
// Smaller sets are as quick without one, and larger ones fill it up.
constexpr size_t kFewestSigned = 16;
constexpr size_t kMostSigned = 200;

uint16_t SlotOf(const SparseRows& rows, size_t entry) { return rows.HashOf(entry) % kSlots; }

// The signature's bit for each slot. From the commonest down, each takes the bit that is least used so far. Common
// slots so get one to themselves, and two sets share far fewer bits by chance than if those were picked at random.
Buffer<uint16_t> ShareOutBits(std::span<const uint16_t> slots) {
  using Use = std::pair<size_t, uint16_t>;  // How many entries a slot or a bit has, and its number.
  std::vector<Use> by_use(kSlots);
  for (size_t slot = 0; slot < kSlots; ++slot) by_use[slot] = {1, slot};
  for (const uint16_t slot : slots) ++by_use[slot].first;
  std::ranges::sort(by_use, std::greater());
  std::priority_queue<Use, std::vector<Use>, std::greater<>> bits;
  for (size_t bit = 0; bit < Signature::kBits; ++bit) bits.emplace(0, bit);
  Buffer<uint16_t> bit_of(kSlots);
  for (const auto& [entries, slot] : by_use) {
    const auto [used, bit] = bits.top();
    bits.pop();
    bits.emplace(used + entries, bit);
    bit_of[slot] = bit;
  }
  return bit_of;
}

class SparseScreen final : public Screen {
 public:
  explicit SparseScreen(const Embedding& rows)
      : metric_(SparseMetricOf(rows.space().metric())),
        slots_(rows.rows().sparse.entry_count()),
        mean_size_(slots_.size() / rows.size()) {
    const SparseRows& sparse = rows.rows().sparse;
    for (size_t entry = 0; entry < slots_.size(); ++entry) slots_[entry] = SlotOf(sparse, entry);
    if (metric_ != SparseMetric::kJaccard || mean_size_ < kFewestSigned || mean_size_ > kMostSigned) return;
    bits_ = ShareOutBits(slots_);
    signatures_.assign(rows.size(), {});
    for (size_t row = 0; row < rows.size(); ++row) {
      for (const uint16_t slot : SlotsOf(sparse, row)) signatures_[row].Add(bits_[slot]);
    }
  }

  std::unique_ptr<Lens> NewLens(const Pass& pass) const override { return std::make_unique<SparseLens>(*this, pass); }
  uint64_t row_work() const override {
    return 2 * kFetchWork + (signatures_.empty() ? 2 * mean_size_ : mean_size_ / 4);
  }
  size_t bytes() const override { return BytesOf(slots_) + BytesOf(bits_) + BytesOf(signatures_); }

  SparseScreen() = default;
  // It is laid out as the rows are, and those that are gone come back with other sizes.
  void Transfer(Archive& archive) override {
    if (archive.is_reading()) *this = SparseScreen(archive.rows());
  }

 private:
  std::span<const uint16_t> SlotsOf(const SparseRows& rows, size_t row) const {
    return std::span(slots_).first(rows.end(row)).subspan(rows.begin(row));
  }

  class SparseLens final : public Lens {
   public:
    SparseLens(const SparseScreen& screen, const Pass& pass)
        : screen_(screen), pass_(pass), rows_(pass.rows.rows().sparse) {}

    void Focus(size_t number) override {
      const Ask& ask = pass_.asks[number];
      best_ = Best(pass_.k, ask.bound);
      reference_.emplace(pass_.rows.space().metric(), ask.query.rows->sparse, ask.query.row);
      const SparseRows& rows = ask.query.rows->sparse;
      const SparseWeights weights(screen_.metric_, rows, ask.query.row);
      squares_ = weights.squares;
      table_.fill(0);
      signature_ = {};
      for (size_t entry = rows.begin(ask.query.row); entry < rows.end(ask.query.row); ++entry) {
        const uint16_t slot = SlotOf(rows, entry);
        table_[slot] += static_cast<float>(std::abs(weights.Of(rows.value(entry))));
        if (!screen_.signatures_.empty()) signature_.Add(screen_.bits_[slot]);
      }
    }

    // At each stage the likeliest go first, so that the bound falls before the others are reached.
    void Offer(std::span<const uint32_t> rows) override {
      if (screen_.signatures_.empty()) return Measure(rows);
      passed_.resize(rows.size());
      passed_.resize(PassSignatures(screen_.signatures_.data(), signature_, LeastShare(), rows, passed_.data()));
      for (size_t most = 3 * pass_.k; !passed_.empty(); most *= 4) {
        const auto likeliest = passed_.end() - std::min(most, passed_.size());
        std::ranges::nth_element(passed_, likeliest, {}, &Overlap::share);
        some_.resize(passed_.end() - likeliest);
        std::ranges::transform(likeliest, passed_.end(), some_.begin(), &Overlap::row);
        passed_.erase(likeliest, passed_.end());
        Measure(some_);
        std::erase_if(passed_, [least = LeastShare()](const Overlap& overlap) { return overlap.share < least; });
      }
    }

    double bound() const override { return best_.bound(); }
    void Propose(Workspace& workspace) override { best_.Propose(workspace); }

   private:
    // The least overlap of a row within the bound.
    float LeastShare() const {
      const double similarity = 1 - std::min(bound(), 1.0);
      return static_cast<float>(similarity / (1 + similarity) * (1 - kProductError));
    }

    void Measure(std::span<const uint32_t> rows) {
      KeepWithinBound(rows);
      for (const auto& [least, row] : kept_) PrefetchTokens(row);
      std::ranges::make_heap(kept_, std::greater());
      for (; !kept_.empty() && kept_.front().first <= bound(); kept_.pop_back()) {
        std::ranges::pop_heap(kept_, std::greater());
        best_.Offer(reference_->Measure(rows_, kept_.back().second).distance, kept_.back().second);
      }
    }

    void KeepWithinBound(std::span<const uint32_t> rows) {
      constexpr size_t kAhead = 8;
      kept_.clear();
      for (const uint32_t row : rows.first(std::min(kAhead, rows.size()))) Prefetch(screen_.SlotsOf(rows_, row));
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

    void PrefetchTokens(uint32_t row) const {
      if (rows_.tokens.empty() || rows_.begin(row) == rows_.end(row)) return;
      Prefetch(std::span(rows_.tokens[rows_.begin(row)].begin(), rows_.tokens[rows_.end(row) - 1].end()));
    }

    Signature signature_;
    const SparseScreen& screen_;
    const Pass& pass_;
    const SparseRows& rows_;
    std::optional<SparseReference> reference_;
    Best best_{0, 0};
    double squares_ = 0;
    std::array<float, kSlots> table_{};
    Buffer<Overlap> passed_;
    Buffer<uint32_t> some_;
    std::vector<std::pair<double, uint32_t>> kept_;  // The least distance of a row, and the row.
  };

  SparseMetric metric_;
  Buffer<uint16_t> slots_;  // For each entry of the rows.
  size_t mean_size_;
  // Both are empty unless there are signatures.
  Buffer<uint16_t> bits_;  // For each slot.
  Buffer<Signature> signatures_;
};

[[maybe_unused]] const bool kIsEnrolled = Archive::Enroll<SparseScreen>();

}  // namespace

std::unique_ptr<const Screen> BuildSparseScreen(const Embedding& rows) { return std::make_unique<SparseScreen>(rows); }

}  // namespace knn
