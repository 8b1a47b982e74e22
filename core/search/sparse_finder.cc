// Posting lists add up the product of the query with the rows that overlap it, a window of rows at a time, and the
// reference measures those that it lets in. Lists that together cannot bring a row in, such as those of common words,
// are not read.
#include "core/search/sparse_finder.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <utility>

#include "core/features/archive.h"
#include "core/index/postings.h"
#include "core/parallel/cancellation.h"
#include "core/search/best.h"
#include "core/search/sparse_weights.h"
#include "core/search/trial.h"

namespace knn {
namespace {

constexpr size_t kWindowRows = 2048;
constexpr uint64_t kPostingWork = 8;
// Lists are left unread only up to this share of the product that a row needs. Beyond, too many rows are let in.
constexpr double kUnreadShare = 0.4;

// One entry of a query, and what is left of its list.
struct Term {
  std::span<const Postings::Posting> rest;
  double weight;
  double reach;  // The most that this term and those before it add to a product.
};

class SparseFinder final : public Finder {
 public:
  explicit SparseFinder(const Embedding& rows)
      : metric_(rows.space().metric()),
        kind_(SparseMetricOf(metric_)),
        squares_(rows.size()),
        postings_(Invert(rows.rows().sparse)) {
    if (kind_ != SparseMetric::kEuclidean && kind_ != SparseMetric::kJaccard) return;
    by_size_.resize(rows.size());
    std::iota(by_size_.begin(), by_size_.end(), 0);
    std::ranges::stable_sort(by_size_, {}, [this](uint32_t row) { return SizeOf(row); });
  }

  void Propose(const Pass& pass, Workspace& workspace) const override {
    for (const Ask& ask : pass.asks) {
      const uint64_t work_before = workspace.effort.work;
      const SparseReference reference(metric_, ask.query.rows->sparse, ask.query.row);
      const SparseWeights weights(kind_, ask.query.rows->sparse, ask.query.row);
      Best best(pass.k, ask.bound);
      std::vector<Term> terms = TermsOf(ask.query, weights);
      SearchOverlapping(pass, reference, weights.squares, terms, best, workspace.effort);
      SearchTheRest(pass, reference, best, workspace.effort);
      best.Propose(workspace);
      StopIfCancelled(workspace.effort.work - work_before);
    }
  }

  size_t bytes() const override { return BytesOf(squares_) + BytesOf(by_size_) + postings_.bytes(); }

  SparseFinder() = default;
  void Transfer(Archive& archive) override { archive(metric_, kind_, squares_, extremes_, postings_, by_size_); }

 private:
  // Also fills in squares_ and its extremes.
  Postings Invert(const SparseRows& rows) {
    std::vector<SparseWeights> weights;
    weights.reserve(squares_.size());
    for (size_t row = 0; row < squares_.size(); ++row) squares_[row] = weights.emplace_back(kind_, rows, row).squares;
    extremes_ = std::ranges::minmax(squares_);
    return {rows, [&](size_t row, size_t entry) { return weights[row].Of(rows.value(entry)); }};
  }

  // Rows that do not overlap a query are the farther from it the greater this is, and tie where it is equal.
  double SizeOf(uint32_t row) const {
    return kind_ == SparseMetric::kEuclidean ? squares_[row]
           : kind_ == SparseMetric::kJaccard ? std::min(squares_[row], 1.0)
                                             : 0;
  }

  // The least product at which a row with these squared weights can be within the bound. It does not rise as they fall,
  // but for rounding, which a caller allows for.
  double NeededProduct(double bound, double query_squares, double row_squares) const {
    switch (kind_) {
      case SparseMetric::kCosine:
        return 1 - bound;
      case SparseMetric::kDot:
        return -bound;
      case SparseMetric::kEuclidean:
        return ((query_squares + row_squares) * (1 - kProductError) - bound * bound) / 2;
      case SparseMetric::kJaccard:
        break;
    }
    const double similarity = std::max(1 - bound, 0.0);
    return similarity * std::max(query_squares, (query_squares + row_squares) / (1 + similarity));
  }

  // Those that add the least for their length come first.
  std::vector<Term> TermsOf(const Query& query, const SparseWeights& weights) const {
    const SparseRows& rows = query.rows->sparse;
    std::vector<Term> terms;
    for (size_t entry = rows.begin(query.row); entry < rows.end(query.row); ++entry) {
      if (const std::optional<Postings::List> list = postings_.Find(rows, entry)) {
        const double weight = weights.Of(rows.value(entry));
        terms.push_back({list->postings, weight, std::max(weight * list->lowest, weight * list->highest)});
      }
    }
    std::ranges::sort(terms, {}, [](const Term& term) { return term.reach / static_cast<double>(term.rest.size()); });
    double sum = 0;
    double squares = 0;
    for (Term& term : terms) {
      sum += term.reach;
      squares += term.weight * term.weight;
      term.reach = std::min(sum, std::sqrt(squares * extremes_.max));
    }
    return terms;
  }

  void SearchOverlapping(const Pass& pass, const SparseReference& reference, double query_squares,
                         std::span<Term> terms, Best& best, Effort& effort) const {
    std::array<double, kWindowRows> products{};
    std::array<uint32_t, kWindowRows / RowMask::kWordRows> touched{};
    const double error = kProductError * std::sqrt(query_squares);
    const uint64_t refining_work = RefiningWork(pass.rows);
    double unread = 0;
    while (true) {
      const double needed =
          NeededProduct(best.bound(), query_squares, extremes_.min) - error * std::sqrt(extremes_.max);
      for (; !terms.empty() && terms.front().reach < kUnreadShare * needed; terms = terms.subspan(1)) {
        unread = terms.front().reach;
      }
      const size_t first = AddWindow(terms, products, touched, effort);
      if (first == squares_.size()) return;
      for (size_t word = 0; word < touched.size(); ++word) {
        for (uint32_t rest = std::exchange(touched[word], 0); rest != 0; rest &= rest - 1) {
          const size_t place = word * RowMask::kWordRows + std::countr_zero(rest);
          const double product = std::exchange(products[place], 0) + unread;
          ++effort.distances;
          if (product < needed) continue;
          const size_t row = first + place;
          if (!pass.mask.contains(row) ||
              product + error * std::sqrt(squares_[row]) < NeededProduct(best.bound(), query_squares, squares_[row])) {
            continue;
          }
          best.Offer(reference.Measure(pass.rows.rows().sparse, row).distance, row);
          effort.work += refining_work;
        }
      }
    }
  }

  // Adds up the postings of the next window that has any, and returns its first row, or the number of rows at the end.
  size_t AddWindow(std::span<Term> terms, std::span<double> products, std::span<uint32_t> touched,
                   Effort& effort) const {
    size_t first = squares_.size();
    for (const Term& term : terms) first = term.rest.empty() ? first : std::min<size_t>(first, term.rest.front().row);
    for (Term& term : terms) {
      size_t count = 0;
      for (; count < term.rest.size() && term.rest[count].row < first + kWindowRows; ++count) {
        const size_t place = term.rest[count].row - first;
        products[place] += term.weight * term.rest[count].weight;
        touched[place / RowMask::kWordRows] |= uint32_t{1} << place % RowMask::kWordRows;
      }
      term.rest = term.rest.subspan(count);
      effort.work += kPostingWork * count;
    }
    return first;
  }

  // Once one row that does not overlap the query is turned away, so are all that tie with it or are beyond the bound.
  void SearchTheRest(const Pass& pass, const SparseReference& reference, Best& best, Effort& effort) const {
    for (size_t at = 0; at < squares_.size();) {
      const uint32_t row = by_size_.empty() ? at : by_size_[at];
      ++at;
      if (!pass.mask.contains(row)) continue;
      const double distance = reference.Apart(squares_[row]);
      if (distance > best.bound()) return;
      ++effort.distances;
      if (reference.Measure(pass.rows.rows().sparse, row).overlaps || best.Offer(distance, row)) continue;
      if (by_size_.empty()) return;
      at = std::ranges::upper_bound(by_size_, SizeOf(row), {}, [this](uint32_t other) { return SizeOf(other); }) -
           by_size_.begin();
    }
  }

  MetricTraits metric_;
  SparseMetric kind_;
  Buffer<double> squares_;  // Of each row's weights.
  std::ranges::minmax_result<double> extremes_{};
  Postings postings_;
  Buffer<uint32_t> by_size_;  // Empty if all rows have one size.
};

[[maybe_unused]] const bool kIsEnrolled = Archive::Enroll<SparseFinder>();

}  // namespace

BuiltFinder BuildSparseFinder(const Embedding& rows) {
  return {.finder = std::make_unique<SparseFinder>(rows), .order = {}};
}

}  // namespace knn
