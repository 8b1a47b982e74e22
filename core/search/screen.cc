#include "core/search/screen.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <optional>

#include "core/search/coding.h"
#include "core/search/lsh/hasher.h"
#include "core/search/sparse_weights.h"
#include "core/search/trial.h"

namespace knn {
namespace {

// The work of fetching a row from memory.
constexpr uint64_t kFetchWork = 20;

// Leaves every row to the reference.
class OpenScreen final : public Screen {
 public:
  explicit OpenScreen(const Embedding& rows) : row_work_(kFetchWork + RefiningWork(rows)) {}

  std::unique_ptr<Lens> NewLens() const override { return std::make_unique<Lens>(); }
  uint64_t row_work() const override { return row_work_; }
  size_t bytes() const override { return 0; }

 private:
  uint64_t row_work_;
};

// Bounds a row by its byte codes, and by those of its prefix first where rows are long.
class CodeScreen final : public Screen {
 public:
  explicit CodeScreen(const Embedding& rows) : CodeScreen(Coding(rows)) {}

  std::unique_ptr<Lens> NewLens() const override { return std::make_unique<CodeLens>(*this); }
  uint64_t row_work() const override { return kFetchWork + frame_.axes() / (prefixes_ ? 24 : 6); }
  size_t bytes() const override { return full_->bytes() + (prefixes_ ? prefixes_->bytes() + projection_->bytes() : 0); }

 private:
  static constexpr size_t kPrefixSize = 128;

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

  class CodeLens final : public Lens {
   public:
    explicit CodeLens(const CodeScreen& screen)
        : screen_(screen),
          values_(PaddedAxes(screen.frame_.axes()), 0),
          parts_(2 * kPrefixSize),
          quads_((values_.size() + kPrefixSize) / 4) {}

   private:
    void Prepare() override {
      screen_.frame_.Compact(query(), values_.data());
      screen_.full_->quantizer().EncodeQuery(values_.data(), 0, quads_.data(), full_);
      if (!screen_.prefixes_) return;
      double squares = 0;
      screen_.projection_->Project(values_.data(), 1, parts_.data(), &squares);
      const float error = screen_.projection_->WritePrefix(parts_.data(), squares, kPrefixSize, &parts_[kPrefixSize]);
      screen_.prefixes_->quantizer().EncodeQuery(&parts_[kPrefixSize], error, &quads_[values_.size() / 4], prefix_);
    }

    double Limit(double distance) const override { return screen_.frame_.LimitFor(distance) * (1 + 0x1p-18); }

    void Sift(const Embedding& /*stored*/, std::span<const uint32_t> rows, double limit,
              std::vector<Kept>& kept) override {
      const Ruler ruler = screen_.frame_.ruler();
      const CodeKernels& kernels = CodeKernelsFor(ruler.norm);
      rows_.resize(rows.size());
      for (size_t i = 0; i < rows.size(); ++i) rows_[i].row = rows[i];
      full_.limit = prefix_.limit = static_cast<float>(limit);
      full_.hits.clear();
      prefix_.hits.clear();
      if (screen_.prefixes_) screen_.prefixes_->Rescan(kernels, rows_, prefix_);
      screen_.full_->Rescan(kernels, screen_.prefixes_ ? prefix_.hits : rows_, full_);
      for (const CodeHit& hit : full_.hits) {
        const double least = ruler.LengthOf(std::max(hit.score, 0.0F)) - hit.error;
        kept.emplace_back(least > 0 ? least : 0, hit.row);
      }
    }

    const CodeScreen& screen_;
    Buffer<float> values_;
    Buffer<float> parts_;  // And then the prefix.
    Buffer<uint32_t> quads_;
    CodeProbe full_;
    CodeProbe prefix_;
    std::vector<CodeHit> rows_;
  };

  Frame frame_;
  std::optional<CodeTable> full_;
  std::optional<Projection> projection_;
  std::optional<CodeTable> prefixes_;
};

// Bounds a sparse row's product with the query from above, by looking its entries' short hashes up in a table of the
// magnitudes of the query's weights.
class SparseScreen final : public Screen {
 public:
  explicit SparseScreen(const Embedding& rows)
      : metric_(SparseMetricOf(rows.space().metric())),
        slots_(rows.rows().sparse.entry_count()),
        row_work_(2 * kFetchWork + 2 * slots_.size() / rows.size()) {
    for (size_t entry = 0; entry < slots_.size(); ++entry)
      slots_[entry] = HashOfEntry(rows.rows().sparse, entry) % kSlots;
  }

  std::unique_ptr<Lens> NewLens() const override { return std::make_unique<SparseLens>(*this); }
  uint64_t row_work() const override { return row_work_; }
  size_t bytes() const override { return BytesOf(slots_); }

 private:
  static constexpr size_t kSlots = size_t{1} << 13;

  class SparseLens final : public Lens {
   public:
    explicit SparseLens(const SparseScreen& screen) : screen_(screen) {}

   private:
    void Prepare() override {
      const SparseRows& rows = query().rows->sparse;
      const SparseWeights weights(screen_.metric_, rows, query().row);
      squares_ = weights.squares;
      table_.fill(0);
      for (size_t entry = rows.begin(query().row); entry < rows.end(query().row); ++entry) {
        table_[HashOfEntry(rows, entry) % kSlots] += std::abs(weights.Of(rows.value(entry)));
      }
    }

    void Sift(const Embedding& stored, std::span<const uint32_t> rows, double limit, std::vector<Kept>& kept) override {
      constexpr size_t kAhead = 8;
      const SparseRows& sparse = stored.rows().sparse;
      for (size_t i = 0; i < rows.size(); ++i) {
        if (i + 2 * kAhead < rows.size()) Prefetch(&sparse.ends[rows[i + 2 * kAhead]]);
        if (i + kAhead < rows.size()) Prefetch(SlotsOf(sparse, rows[i + kAhead]));
        const SparseWeights weights(screen_.metric_, sparse, rows[i]);
        const double product =
            weights.is_set ? SumOver(SlotsOf(sparse, rows[i])) : Weigh(sparse, rows[i]) * weights.factor;
        const double least = LeastDistance(screen_.metric_, product, squares_, weights.squares);
        if (least <= limit) kept.emplace_back(least, rows[i]);
      }
    }

    std::span<const uint16_t> SlotsOf(const SparseRows& rows, size_t row) const {
      return std::span(screen_.slots_).first(rows.end(row)).subspan(rows.begin(row));
    }

    double SumOver(std::span<const uint16_t> slots) const {
      return std::transform_reduce(slots.begin(), slots.end(), 0.0, std::plus(),
                                   [this](uint16_t slot) { return table_[slot]; });
    }

    double Weigh(const SparseRows& rows, size_t row) const {
      double total = 0;
      for (size_t entry = rows.begin(row); entry < rows.end(row); ++entry) {
        total += table_[screen_.slots_[entry]] * std::abs(rows.value(entry));
      }
      return total;
    }

    const SparseScreen& screen_;
    double squares_ = 0;
    std::array<double, kSlots> table_{};
  };

  SparseMetric metric_;
  Buffer<uint16_t> slots_;  // For each entry of the rows.
  uint64_t row_work_;
};

}  // namespace

std::unique_ptr<const Screen> Screen::Build(const Embedding& rows) {
  if (rows.space().schema().is_sparse()) return std::make_unique<SparseScreen>(rows);
  const Norm norm = rows.space().metric().ruler.norm;
  if ((norm == Norm::kL2 || norm == Norm::kL1) && rows.space().axis_count() >= Coding::kFewestAxes) {
    return std::make_unique<CodeScreen>(rows);
  }
  return std::make_unique<OpenScreen>(rows);
}

void Screen::Lens::Focus(const Query& query) {
  query_ = query;
  Prepare();
}

void Screen::Lens::Sift(const Embedding& stored, std::span<const uint32_t> rows, double limit,
                        std::vector<Kept>& kept) {
  std::vector<double> distances(rows.size());
  stored.Measure(query_, rows, distances.data(), scratch_);
  for (size_t i = 0; i < rows.size(); ++i) {
    if (distances[i] <= limit) kept.emplace_back(distances[i], rows[i]);
  }
}

// The likeliest go first, a few at a time, so that the bound falls before the others are reached.
void Screen::Lens::Offer(const Embedding& stored, std::span<const uint32_t> rows, Best& best) {
  kept_.clear();
  Sift(stored, rows, Limit(best.bound()), kept_);
  std::ranges::sort(kept_);
  for (size_t next = 0; next < kept_.size();) {
    const double limit = Limit(best.bound());
    std::array<uint32_t, 4> some;
    size_t count = 0;
    while (count < some.size() && next < kept_.size() && kept_[next].first <= limit)
      some[count++] = kept_[next++].second;
    if (count == 0) return;
    std::array<double, 4> distances;
    stored.Measure(query_, std::span(some).first(count), distances.data(), scratch_);
    for (size_t i = 0; i < count; ++i) best.Offer(distances[i], some[i]);
  }
}

}  // namespace knn
