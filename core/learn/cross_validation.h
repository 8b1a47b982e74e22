#pragma once

#include <memory>
#include <span>

#include "core/learn/folds.h"
#include "core/learn/projection/projection.h"
#include "core/learn/sweep.h"

namespace knn {

// What is fitted anew in each fold: the transform of a schema, and then any projection.
struct Pipeline {
  // The collection's, with another metric and scaling where they are given. Refuses one that the points do not suit, or
  // that would be fitted too many times.
  static absl::StatusOr<Pipeline> Make(const Folds& folds, const v1::Metric& metric, v1::Scaling scaling,
                                       const ProjectionSteps& steps);

  std::shared_ptr<const Schema> schema;
  ProjectionSteps steps;
};

// Takes the predictions for some of the examples that a fold scores. Under leave-one-out the fold means nothing.
using ScoreBatch = absl::FunctionRef<void(size_t fold, std::span<const uint32_t> asked, const Predictions&)>;

// Predicts each scored example once under every setting of the grid, with one search at its largest k.
absl::Status CrossValidate(const Folds& folds, const Pipeline& pipeline, const VoteGrid& grid, const Job& job,
                           ScoreBatch score);

}  // namespace knn
