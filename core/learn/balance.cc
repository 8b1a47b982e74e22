// Balance: SMOTE, and random undersampling.
#include <algorithm>
#include <cmath>
#include <map>
#include <utility>

#include "core/data/point_messages.h"
#include "core/data/status.h"
#include "core/learn/dice.h"
#include "core/learn/resampled.h"
#include "core/learn/voters.h"
#include "core/parallel/cancellation.h"
#include "knn/v1/limits.h"
#include "knn/v1/marks.h"

namespace knn {
namespace {

using Members = std::vector<Examples::Numbers>;

constexpr uint32_t kUsualK = 5;
constexpr auto kUnsuited = absl::StatusCode::kFailedPrecondition;

// Makes synthetic points.
class Synthesizer {
 public:
  Synthesizer(const Examples& examples, uint64_t seed)
      : examples_(examples),
        schema_(examples.schema()),
        space_(ExactSpace(examples.snapshot().space())),
        dice_(seed),
        points_(schema_),
        labels_(&points_.labels.dictionary) {
    for (CodedColumn& column : points_.rows.categories) categories_.emplace_back(&column.dictionary);
  }

  const Points& points() const { return points_; }

  // Adds `count` points to the class of the parents, which are more than k.
  absl::Status Raise(const Examples::Numbers& parents, size_t count, size_t k, const Job& job) {
    std::map<uint32_t, size_t> offspring;
    for (size_t i = 0; i < count; ++i) ++offspring[parents[dice_.Below(parents.size())]];
    Examples::Numbers drawn;
    for (const auto& [parent, children] : offspring) drawn.push_back(parent);
    const Voters kin(examples_, parents, space_, drawn.size());
    const auto breed = [&](std::span<const uint32_t> asked, const NeighborLists& lists) {
      for (size_t query = 0; query < asked.size(); ++query) {
        for (size_t left = offspring[asked[query]]; left > 0; --left) {
          if (points_.size() % 4096 == 0) KNN_RETURN_IF_ERROR(job.Advance(query, asked.size()));
          StopIfCancelled(4 * schema_.feature_count());
          KNN_RETURN_IF_ERROR(Add(asked[query], kin.ExampleOf(lists[query][dice_.Below(k)])));
        }
      }
      return absl::OkStatus();
    };
    return kin.ForEachBatch(drawn, k, Voters::Without::kItself, 0, job.Part(0, 0), breed);
  }

 private:
  // A number of a table, `share` of the way from one value to another.
  double Between(size_t slot, double from, double to, double share) const {
    const v1::Metric& metric = schema_.spec().metric();
    const uint32_t feature = schema_.number_features()[slot];
    if (metric.has_hamming() || metric.has_jaccard() || std::isnan(from) || std::isnan(to))
      return share < 0.5 ? from : to;
    if (metric.has_haversine() && feature != schema_.latitude()) {
      return std::remainder(from + share * std::remainder(to - from, 360), 360);  // The short way round.
    }
    const double value = std::lerp(from, to, share);
    return schema_.column(feature).type() == v1::COLUMN_TYPE_ORDINAL ? std::round(value) : value;
  }

  absl::Status Add(uint32_t first, uint32_t second) {
    const RowRef from = examples_.ref(first);
    const RowRef to = examples_.ref(second);
    const Points& own = examples_.snapshot().points(from);
    const Points& other = examples_.snapshot().points(to);
    const double share = dice_.Share();
    Rows& rows = points_.rows;
    for (size_t slot = 0; slot < rows.width; ++slot) {
      if (schema_.is_table()) {
        rows.numbers.push_back(
            Between(slot, own.rows.numbers_of(from.row)[slot], other.rows.numbers_of(to.row)[slot], share));
      } else {
        rows.vectors.push_back(std::lerp(own.rows.vector(from.row)[slot], other.rows.vector(to.row)[slot], share));
      }
    }
    // Categories are the nearer parent's. Those of other neighbours would leak into the folds that score them.
    const size_t row = share < 0.5 ? from.row : to.row;
    for (size_t slot = 0; const CodedColumn& column : (share < 0.5 ? own : other).rows.categories) {
      rows.categories[slot].codes.push_back(column.has(row) ? categories_[slot](column[row]) : CodedColumn::kMissing);
      ++slot;
    }
    ++rows.size;

    v1::Point point;
    do {
      point.set_id(fmt::format("synthetic-{:09}", next_id_++));
    } while (examples_.snapshot().Find(point.id()));
    point.set_label(std::string(own.labels[from.row]));
    point.set_weight(std::lerp(own.weight(from.row), other.weight(to.row), share));
    auto& attributes = *point.mutable_attributes();
    attributes[marks::kSynthetic].set_boolean(true);
    attributes[marks::kFirstParent].set_text(std::string(examples_.id(first)));
    attributes[marks::kSecondParent].set_text(std::string(examples_.id(second)));
    return AppendAllButFeatures(point, labels_, points_);
  }

  const Examples& examples_;
  const Schema& schema_;
  std::shared_ptr<const Space> space_;
  Dice dice_;
  Points points_;
  Coder labels_;
  std::vector<Coder> categories_;
  uint64_t next_id_ = 0;
};

absl::StatusOr<Resampled> Oversample(const Examples& examples, const Members& members,
                                     const v1::BalanceRequest& request, const Job& job) {
  const Schema& schema = examples.schema();
  if (schema.feature_count() == 0) {
    return Error(kUnsuited, "SMOTE cannot make a {} between two others; undersample instead", NounFor(schema.kind()));
  }
  KNN_ASSIGN_OR_RETURN(const uint32_t k, ChooseK(request.k(), kUsualK));
  const size_t size =
      request.class_size() > 0 ? request.class_size() : std::ranges::max(members, {}, std::ranges::size).size();
  const Members parents = examples.ByClass(examples.Where(
      [&](uint32_t example) { return !examples.is_synthetic(example) && !examples.has_predicted_label(example); }));
  Examples::Numbers raised;
  Examples::Numbers too_small;
  size_t total = 0;
  for (uint32_t number = 0; number < members.size(); ++number) {
    if (members[number].size() >= size) continue;
    (parents[number].size() > k ? raised : too_small).push_back(number);
    total += size - members[number].size();
  }
  if (!too_small.empty()) {
    return Error(kUnsuited, "SMOTE with k = {} needs {} points of a class to make more; too small: {}", k, k + 1,
                 NameClasses(examples, too_small, parents));
  }
  KNN_RETURN_IF_ERROR(CheckCount("the number of synthetic points", total, limits::kSyntheticPoints));
  KNN_RETURN_IF_ERROR(CheckCount("synthetic points times features and categories",
                                 total * examples.snapshot().space().input_count(), limits::kSyntheticCells));

  Synthesizer synthesizer(examples, request.seed());
  for (size_t step = 0; const uint32_t number : raised) {
    KNN_RETURN_IF_ERROR(synthesizer.Raise(parents[number], size - members[number].size(), k,
                                          job.Step(step++, raised.size(), "balancing")));
  }
  return Assemble(examples, examples.All(), synthesizer.points());
}

Resampled Undersample(const Examples& examples, const Members& members, const v1::BalanceRequest& request) {
  const auto smallest =
      static_cast<uint32_t>(std::ranges::min_element(members, {}, std::ranges::size) - members.begin());
  const size_t size = request.class_size() > 0 ? request.class_size() : members[smallest].size();
  Dice dice(request.seed());
  Examples::Numbers kept;
  // What the server made up goes first.
  for (Examples::Numbers given : members) {
    const auto made = std::ranges::stable_partition(
        given, [&](uint32_t one) { return !examples.is_synthetic(one) && !examples.has_predicted_label(one); });
    const Examples::Numbers made_up(made.begin(), made.end());
    given.resize(given.size() - made_up.size());
    std::ranges::copy(dice.Sample(given, size), std::back_inserter(kept));
    if (given.size() < size) std::ranges::copy(dice.Sample(made_up, size - given.size()), std::back_inserter(kept));
  }
  Resampled out = Assemble(examples, kept, Points(examples.schema()));
  if (const uint32_t k = out.spec.default_k(); request.class_size() == 0 && size < k) {
    out.report.add_warnings(fmt::format("every class is now too small for k = {}, having been cut to the size of {}", k,
                                        NameClasses(examples, {&smallest, 1}, members)));
  }
  return out;
}

}  // namespace

absl::StatusOr<Resampled> Resample(const Snapshot& snapshot, const v1::BalanceRequest& request, const Job& job) {
  if (!v1::BalanceMethod_IsValid(request.method())) {
    return Invalid("method {} is unknown", static_cast<int>(request.method()));
  }
  const bool undersamples = request.method() == v1::BALANCE_METHOD_UNDERSAMPLE;
  if (undersamples && request.k() > 0) return Invalid("k goes only with SMOTE");
  const Examples examples(snapshot, Examples::Which::kLabeled);
  KNN_RETURN_IF_ERROR(examples.CheckAny());
  const Members members = examples.ByClass(examples.All());
  return undersamples ? Undersample(examples, members, request) : Oversample(examples, members, request, job);
}

}  // namespace knn
