#include "core/learn/folds.h"

#include <algorithm>
#include <map>
#include <tuple>
#include <utility>

#include "core/data/status.h"
#include "core/learn/dice.h"
#include "knn/v1/limits.h"

namespace knn {
namespace {

constexpr size_t kUsualFolds = 5;
constexpr auto kUnsuited = absl::StatusCode::kFailedPrecondition;

}  // namespace

absl::StatusOr<Examples> ExamplesFor(const Snapshot& snapshot, const v1::Validation& validation) {
  if (!v1::Task_IsValid(validation.task())) return Invalid("task {} is unknown", static_cast<int>(validation.task()));
  const bool by_default = validation.task() == v1::TASK_UNSPECIFIED;
  const bool regresses = by_default ? snapshot.count(Eligible::kLabeled) == 0 : validation.task() == v1::TASK_REGRESS;
  if (by_default && regresses && snapshot.count(Eligible::kTargeted) == 0 && snapshot.count() > 0) {
    return absl::FailedPreconditionError("no point has a label or a target");
  }
  Examples examples(snapshot, regresses ? Examples::Which::kTargeted : Examples::Which::kGivenLabels);
  KNN_RETURN_IF_ERROR(examples.CheckAny());
  return examples;
}

Folds::Folds(const Examples& examples, v1::Validation validation)
    : examples_(&examples),
      validation_(std::move(validation)),
      scored_(examples.Where([&](uint32_t example) { return !examples.is_synthetic(example); })),
      folds_(examples.size(), Examples::kNone) {}

absl::StatusOr<Folds> Folds::Split(const Examples& examples, const v1::Validation& validation) {
  if (!v1::TieBreak_IsValid(validation.tie_break())) {
    return Invalid("tie_break {} is unknown", static_cast<int>(validation.tie_break()));
  }
  if (validation.shared_fit() && !validation.leave_one_out()) return Invalid("shared_fit goes only with leave_one_out");
  Folds folds(examples, validation);
  if (folds.scored_.size() < 2) {
    return Error(kUnsuited, "validation needs 2 points that can be scored, and there are {}", folds.scored_.size());
  }
  if (validation.leave_one_out()) {
    for (const uint32_t example : folds.scored_) folds.folds_[example] = folds.size_++;
  } else {
    KNN_RETURN_IF_ERROR(validation.has_fold_attribute() ? folds.ReadAttribute() : folds.Deal());
  }
  std::vector<size_t> sizes(folds.size_);
  for (const uint32_t example : folds.scored_) ++sizes[folds.folds_[example]];
  folds.fewest_voters_ = folds.scored_.size() - std::ranges::max(sizes);
  return folds;
}

// Dealing one class after another round the folds leaves each class, and the whole, as even as can be.
absl::Status Folds::Deal() {
  size_ = validation_.has_folds() ? validation_.folds() : kUsualFolds;
  if (size_ < 2 || size_ > limits::kFolds) return Invalid("folds is {}; expected 2 to {}", size_, limits::kFolds);
  if (size_ > scored_.size()) {
    return Error(kUnsuited, "there are {} folds, but only {} points can be scored", size_, scored_.size());
  }
  Examples::Numbers order = scored_;
  Dice(validation_.seed()).Shuffle(order);
  if (examples_->eligible() == Eligible::kLabeled) {
    std::ranges::stable_sort(order, {}, [&](uint32_t example) { return examples_->class_of(example); });
  }
  for (size_t i = 0; i < order.size(); ++i) folds_[order[i]] = i % size_;
  return absl::OkStatus();
}

absl::Status Folds::ReadAttribute() {
  const std::string& name = validation_.fold_attribute();
  KNN_RETURN_IF_ERROR(CheckText("fold_attribute", name));
  std::map<std::tuple<int, int64_t, double, bool, std::string>, Examples::Numbers> groups;
  for (const uint32_t example : scored_) {
    const std::optional<v1::Attribute> value = examples_->attribute(example, name);
    if (!value) return Error(kUnsuited, "point {} has no attribute {}", Quote(examples_->id(example)), Quote(name));
    groups[{value->kind_case(), value->integer(), value->number(), value->boolean(), value->text()}].push_back(example);
    if (groups.size() > limits::kFolds) {
      return Error(kUnsuited, "attribute {} has over {} values, the limit on folds", Quote(name), limits::kFolds);
    }
  }
  if (groups.size() < 2) return Error(kUnsuited, "attribute {} has one value, and so makes one fold", Quote(name));
  for (const auto& [value, members] : groups) {
    for (const uint32_t example : members) folds_[example] = size_;
    ++size_;
  }
  return absl::OkStatus();
}

Examples::Numbers Folds::ScoredIn(size_t fold) const {
  return examples_->Where([&](uint32_t example) { return folds_[example] == fold; });
}

Examples::Numbers Folds::VotingIn(size_t fold) const {
  const auto is_scored = [&](uint32_t example) { return example != Examples::kNone && folds_[example] == fold; };
  return examples_->Where([&](uint32_t example) {
    return !is_scored(example) && std::ranges::none_of(examples_->parents(example), is_scored);
  });
}

absl::Status Folds::CheckK(size_t k) const {
  if (k <= fewest_voters_) return absl::OkStatus();
  return Error(kUnsuited, "k is {}, but a fold has only {} points to vote", k, fewest_voters_);
}

std::vector<std::string> Folds::Warnings(size_t k) const {
  std::vector<std::string> warnings;
  const Snapshot& snapshot = examples_->snapshot();
  const bool regresses = examples_->eligible() == Eligible::kTargeted;
  const auto count = [&](size_t points, std::string_view what) {
    if (points > 0) warnings.push_back(fmt::format("not scored: {} point{} {}", points, points == 1 ? "" : "s", what));
  };
  count(snapshot.count() - snapshot.count(examples_->eligible()), regresses ? "without a target" : "without a label");
  count(snapshot.count(examples_->eligible()) - examples_->size(), "with a predicted label");
  count(examples_->size() - scored_.size(), "that balancing made");
  if (regresses) return warnings;

  const std::vector<Examples::Numbers> members = examples_->ByClass(scored_);
  const std::vector<Examples::Numbers> with_synthetic = examples_->ByClass(examples_->All());
  const size_t needed = validation_.leave_one_out() ? 2 : size_;
  Examples::Numbers unsplit;
  Examples::Numbers outvoted;
  for (uint32_t number = 0; number < members.size(); ++number) {
    const size_t all = with_synthetic[number].size();
    if (members[number].size() < needed) unsplit.push_back(number);
    if (2 * (all - (all + size_ - 1) / size_) <= k) outvoted.push_back(number);
  }
  if (!unsplit.empty()) {
    warnings.push_back(fmt::format("too small for {}: {}",
                                   validation_.leave_one_out() ? "leaving one out" : fmt::format("{} folds", size_),
                                   NameClasses(*examples_, unsplit, members)));
  }
  if (!outvoted.empty()) {
    warnings.push_back(
        fmt::format("too small for a majority of k = {} in a fold: {}", k, NameClasses(*examples_, outvoted, members)));
  }
  if (members.size() == 1) warnings.push_back(fmt::format("the only class is {}", Quote(examples_->labels()[0])));
  return warnings;
}

}  // namespace knn
