// Condense: Hart's rule. A point is kept as soon as the nearest one kept so far has another label, and passes go on
// until one keeps nothing more.
#include <algorithm>
#include <optional>
#include <tuple>
#include <utility>

#include "core/data/status.h"
#include "core/learn/dice.h"
#include "core/learn/resampled.h"
#include "core/learn/voters.h"

namespace knn {
namespace {

// A block is searched among the points kept before it, and then compared with the few that it adds itself.
constexpr size_t kBlockPoints = 256;
constexpr size_t kLeastMerged = 2048;

class Condenser {
 public:
  explicit Condenser(const Examples& examples)
      : examples_(examples), index_(ExactSpace(examples.snapshot().space()), Points(examples.schema())) {}

  const Examples::Numbers& kept() const { return kept_; }

  // Adds the examples of the block that are classified correctly to `passed`, and keeps the others.
  absl::Status Visit(std::span<const uint32_t> block, const Job& job, Examples::Numbers& passed) {
    const Rows rows = examples_.GatherRows(block);
    const Embedding embedding(index_.space(), rows);
    KNN_ASSIGN_OR_RETURN(const NeighborLists lists,
                         Search(index_, embedding, {.k = 1, .is_cancelled = [&] { return job.is_cancelled(); }}));
    std::vector<uint32_t> missed;  // Rows of the block.
    std::vector<double> position(index_.space().axis_count());
    std::vector<double> distances(block.size());
    Buffer<double> scratch;
    for (uint32_t row = 0; row < block.size(); ++row) {
      std::optional<Nearest> nearest;
      for (const auto [distance, ref] : lists[row]) {
        nearest = {distance, index_.points(ref).ids[ref.row], index_.points(ref).labels[ref.row]};
      }
      if (!missed.empty()) embedding.Measure(embedding.LocateQuery(row, position), missed, distances.data(), scratch);
      for (size_t i = 0; i < missed.size(); ++i) {
        const Nearest other = {distances[i], examples_.id(block[missed[i]]), LabelOf(block[missed[i]])};
        if (!nearest || other < *nearest) nearest = other;
      }
      if (nearest && std::get<2>(*nearest) == LabelOf(block[row])) {
        passed.push_back(block[row]);
      } else {
        missed.push_back(row);
      }
    }
    for (uint32_t& row : missed) row = block[row];
    if (!missed.empty()) Keep(std::move(missed));
    return absl::OkStatus();
  }

 private:
  // The distance, the id and the label, which order as a search does.
  using Nearest = std::tuple<double, std::string_view, std::string_view>;

  std::string_view LabelOf(uint32_t example) const { return examples_.labels()[examples_.class_of(example)]; }

  void Keep(Examples::Numbers examples) {
    std::ranges::sort(examples);
    kept_.insert(kept_.end(), examples.begin(), examples.end());
    index_.Apply({.upserts = std::make_shared<Points>(examples_.Gather(examples)), .deletes = {}});
    if (index_.tail_size() >= std::max(kLeastMerged, index_.count() / 4)) index_.Merge(0);
  }

  const Examples& examples_;
  Snapshot index_;
  Examples::Numbers kept_;
};

}  // namespace

absl::StatusOr<Resampled> Resample(const Snapshot& snapshot, const v1::CondenseRequest& request, const Job& job) {
  const Examples examples(snapshot, Examples::Which::kLabeled);
  KNN_RETURN_IF_ERROR(examples.CheckAny());
  Examples::Numbers left = examples.All();
  Dice(request.seed()).Shuffle(left);
  std::ranges::stable_partition(left, [&](uint32_t one) { return !examples.has_predicted_label(one); });
  Condenser condenser(examples);
  // The number of passes is not known, so each is reported as half of what remains.
  Job rest = job.Part(0, 1, "condensing");
  for (size_t before = 0; before != left.size(); rest = rest.Part(0.5, 1)) {
    before = left.size();
    const Job pass = rest.Part(0, 0.5);
    Examples::Numbers passed;
    for (size_t first = 0; first < before; first += kBlockPoints) {
      KNN_RETURN_IF_ERROR(pass.Advance(first, before));
      KNN_RETURN_IF_ERROR(
          condenser.Visit(std::span(left).subspan(first, std::min(kBlockPoints, before - first)), pass, passed));
    }
    left = std::move(passed);
  }
  Resampled out = Assemble(examples, condenser.kept(), Points(examples.schema()));
  out.spec.set_default_k(1);
  return out;
}

}  // namespace knn
