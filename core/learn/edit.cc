// Edit: Wilson's rule. A point goes if the vote of its k nearest others, all taken before any has gone, is for another
// label.
#include <algorithm>

#include "core/data/status.h"
#include "core/learn/resampled.h"
#include "core/learn/vote.h"
#include "core/learn/voters.h"

namespace knn {
namespace {

constexpr uint32_t kUsualK = 3;

}  // namespace

absl::StatusOr<Resampled> Resample(const Snapshot& snapshot, const v1::EditRequest& request, const Job& job) {
  KNN_ASSIGN_OR_RETURN(const uint32_t k, ChooseK(request.k(), kUsualK));
  const Examples examples(snapshot, Examples::Which::kLabeled);
  KNN_RETURN_IF_ERROR(examples.CheckAny());
  // A predicted label is judged, but has no say in the fate of a given one.
  const Examples::Numbers given = examples.Where([&](uint32_t one) { return !examples.has_predicted_label(one); });
  if (k >= given.size()) {
    return Error(absl::StatusCode::kFailedPrecondition, "k is {}, but a labelled point has only {} others to vote", k,
                 std::max<size_t>(given.size(), 1) - 1);
  }
  const Voters voters = given.size() == examples.size()
                            ? Voters(examples)
                            : Voters(examples, given, ExactSpace(snapshot.space()), examples.size());
  const auto label_of = [&](uint32_t example) { return examples.labels()[examples.class_of(example)]; };
  Examples::Numbers kept;
  std::vector<Ballot> ballots;
  const auto judge = [&](std::span<const uint32_t> asked, const NeighborLists& lists) {
    for (size_t query = 0; query < asked.size(); ++query) {
      ballots.clear();
      for (const Neighbor& neighbor : lists[query]) ballots.push_back({label_of(voters.ExampleOf(neighbor)), 1});
      Vote(ballots, v1::TIE_BREAK_SMALLEST_LABEL);
      if (ballots.front().label == label_of(asked[query])) kept.push_back(asked[query]);
    }
    return absl::OkStatus();
  };
  const Examples::Numbers all = examples.All();
  KNN_RETURN_IF_ERROR(voters.ForEachBatch(all, k, Voters::Without::kItself, 0, job.Part(0, 1, "editing"), judge));

  const std::vector<Examples::Numbers> members = examples.ByClass(all);
  const std::vector<Examples::Numbers> survivors = examples.ByClass(kept);
  Examples::Numbers spared;
  for (uint32_t number = 0; number < members.size(); ++number) {
    if (!survivors[number].empty()) continue;
    spared.push_back(number);
    kept.insert(kept.end(), members[number].begin(), members[number].end());
  }
  Resampled out = Assemble(examples, kept, Points(examples.schema()));
  if (!spared.empty()) {
    out.report.add_warnings(
        fmt::format("kept whole, as k = {} would have left none of it: {}", k, NameClasses(examples, spared, members)));
  }
  return out;
}

}  // namespace knn
