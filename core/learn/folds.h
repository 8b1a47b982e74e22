#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "core/learn/examples.h"
#include "knn/v1/learning_service.pb.h"

namespace knn {

// The points that can take part in the validation's task. FAILED_PRECONDITION if there are none.
absl::StatusOr<Examples> ExamplesFor(const Snapshot& snapshot, const v1::Validation& validation);

// Which examples are scored together, and which vote on them. The examples must outlive it. Immutable.
class Folds {
 public:
  static absl::StatusOr<Folds> Split(const Examples& examples, const v1::Validation& validation);

  const Examples& examples() const { return *examples_; }
  const v1::Validation& validation() const { return validation_; }
  size_t size() const { return size_; }
  // Every example that some fold scores: those that are not synthetic.
  const Examples::Numbers& scored() const { return scored_; }

  Examples::Numbers ScoredIn(size_t fold) const;
  // The others, less the synthetic ones that were made from those.
  Examples::Numbers VotingIn(size_t fold) const;
  // The fewest voters of any fold, synthetic ones aside.
  size_t fewest_voters() const { return fewest_voters_; }
  // Refuses a k beyond that.
  absl::Status CheckK(size_t k) const;

  // Names the classes that are too small for the folds or for k, and the points that take no part.
  std::vector<std::string> Warnings(size_t k) const;

 private:
  Folds(const Examples& examples, v1::Validation validation);

  absl::Status Deal();
  absl::Status ReadAttribute();

  const Examples* examples_;
  v1::Validation validation_;
  Examples::Numbers scored_;
  std::vector<uint32_t> folds_;  // Of each example, and kNone for a synthetic one.
  size_t size_ = 0;
  size_t fewest_voters_ = 0;
};

}  // namespace knn
