#include "core/learn/voters.h"

#include <algorithm>
#include <utility>

#include "core/data/status.h"
#include "core/features/spec.h"
#include "knn/v1/limits.h"

namespace knn {
namespace {

// Fewer queries than this do not repay the choice and the building of an index.
constexpr size_t kIndexedQueries = 64;
constexpr size_t kBatchValues = size_t{1} << 22;
// A neighbour counts as this many values, so that a batch's lists are small enough for malloc to reuse their memory.
constexpr size_t kNeighborValues = 8;
constexpr size_t kBatchQueries = 16'384;

// For each example, the number of synthetic ones that were made from it.
std::vector<uint32_t> CountOffspring(const Examples& examples) {
  std::vector<uint32_t> counts(examples.size());
  for (uint32_t example = 0; example < examples.size(); ++example) {
    for (const uint32_t parent : examples.parents(example)) {
      if (parent != Examples::kNone) ++counts[parent];
    }
  }
  return counts;
}

}  // namespace

absl::StatusOr<std::shared_ptr<const Schema>> ExactSchema(const Schema& schema, const v1::Metric& metric,
                                                          v1::Scaling scaling) {
  v1::UpdateCollectionRequest changes;
  changes.mutable_index()->mutable_auto_();
  changes.mutable_default_weighting()->mutable_uniform();  // It suits every metric.
  if (metric.ByteSizeLong() > 0) *changes.mutable_metric() = metric;
  changes.set_scaling(scaling);
  KNN_ASSIGN_OR_RETURN(v1::CollectionSpec spec, UpdateSpec(schema.spec(), changes));
  return std::make_shared<const Schema>(std::move(spec));
}

std::shared_ptr<const Space> ExactSpace(const Space& space) {
  return std::make_shared<Space>(ExactSchema(space.schema()).value(), space.fit());
}

absl::StatusOr<uint32_t> ChooseK(uint32_t asked, uint32_t usual) {
  if (asked > limits::kMaxK) return Invalid("k is {}; expected 1 to {}", asked, limits::kMaxK);
  return asked == 0 ? usual : asked;
}

Voters::Voters(const Examples& examples) : examples_(examples), snapshot_(examples.snapshot()) {
  const auto is_exact = [](const SegmentView& view) { return view.segment().finder().is_exact(); };
  if (examples.size() != snapshot_.count(examples.eligible()) || !std::ranges::all_of(snapshot_.views(), is_exact)) {
    Index(examples.All(), ExactSpace(snapshot_.space()), examples.size());
    return;
  }
  for (const SegmentView& view : snapshot_.views()) numbers_.emplace_back(view.segment().size(), Examples::kNone);
  for (uint32_t example = 0; example < examples.size(); ++example) {
    numbers_[examples.ref(example).source][examples.ref(example).row] = example;
  }
}

Voters::Voters(const Examples& examples, std::span<const uint32_t> chosen, std::shared_ptr<const Space> space,
               size_t queries)
    : examples_(examples), snapshot_(examples.snapshot()) {
  Index(chosen, std::move(space), queries);
}

void Voters::Index(std::span<const uint32_t> chosen, std::shared_ptr<const Space> space, size_t queries) {
  Points points = examples_.Gather(chosen);
  if (queries >= kIndexedQueries || chosen.empty()) {
    snapshot_ = Snapshot(std::move(space), std::move(points));
  } else {
    snapshot_ = Snapshot(std::move(space), Points(examples_.schema()));
    snapshot_.Apply({.upserts = std::make_shared<Points>(std::move(points)), .deletes = {}});
  }
  std::vector<uint32_t>& numbers = numbers_.emplace_back(chosen.size());
  for (uint32_t row = 0; row < numbers.size(); ++row) numbers[row] = chosen[snapshot_.views()[0].segment().RankOf(row)];
}

absl::StatusOr<NeighborLists> Voters::Find(const Rows& queries, size_t k, const Job& job) const {
  return Search(snapshot_, Embedding(snapshot_.space(), queries),
                {.k = k, .eligible = examples_.eligible(), .is_cancelled = [&] { return job.is_cancelled(); }});
}

size_t Voters::BatchSize(size_t width) const {
  const size_t values = std::max({width, snapshot_.row_values(), examples_.schema().feature_count()});
  return std::clamp<size_t>(kBatchValues / values, 1, kBatchQueries);
}

absl::Status Voters::ForEachBatch(std::span<const uint32_t> asked, size_t k, Without without, size_t width,
                                  const Job& job, Visit visit) const {
  const bool spares_offspring = without == Without::kItselfAndOffspring;
  const std::vector<uint32_t> offspring = spares_offspring ? CountOffspring(examples_) : std::vector<uint32_t>();
  const auto wanted = [&](uint32_t example) {
    return k + (without == Without::kNobody ? 0 : 1) + (spares_offspring ? offspring[example] : 0);
  };
  // A few parents of many must not make every search a long one.
  std::vector<uint32_t> order(asked.begin(), asked.end());
  if (spares_offspring) std::ranges::stable_sort(order, std::greater(), wanted);

  for (std::span<const uint32_t> rest = order; !rest.empty();) {
    KNN_RETURN_IF_ERROR(job.Advance(order.size() - rest.size(), order.size()));
    const size_t most = wanted(rest.front());
    std::span<const uint32_t> batch =
        rest.first(std::min(rest.size(), BatchSize(std::max(kNeighborValues * most, width))));
    batch = {batch.begin(), std::ranges::partition_point(batch, [&](uint32_t one) { return 2 * wanted(one) > most; })};
    rest = rest.subspan(batch.size());
    KNN_ASSIGN_OR_RETURN(NeighborLists lists, Find(examples_.GatherRows(batch), most, job));
    if (without != Without::kNobody) {
      lists.LeaveOut(k, [&](size_t query, const Neighbor& neighbor) {
        const uint32_t found = ExampleOf(neighbor);
        return found == batch[query] || (spares_offspring && offspring[batch[query]] > 0 &&
                                         std::ranges::count(examples_.parents(found), batch[query]) > 0);
      });
    }
    KNN_RETURN_IF_ERROR(visit(batch, lists));
  }
  return absl::OkStatus();
}

}  // namespace knn
