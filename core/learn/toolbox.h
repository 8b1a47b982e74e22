// What LearningService works out from a snapshot. None of it changes a collection: the caller stores what is to be
// kept. Each function searches exactly, gives the same result for the same points and request, and ends with CANCELLED
// soon after its job does.
#pragma once

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "core/learn/job.h"
#include "core/search/snapshot.h"
#include "knn/v1/learning_service.pb.h"

namespace knn {

absl::StatusOr<v1::Evaluation> Evaluate(const Snapshot& snapshot, const v1::EvaluateRequest& request, const Job& job);
absl::StatusOr<v1::Tuning> Tune(const Snapshot& snapshot, const v1::TuneRequest& request, const Job& job);

// The makings of a new collection.
struct Resampled {
  v1::CollectionSpec spec;
  Points points;  // In id order.
  v1::Resampling report;
};

absl::StatusOr<Resampled> Resample(const Snapshot& snapshot, const v1::CondenseRequest& request, const Job& job);
absl::StatusOr<Resampled> Resample(const Snapshot& snapshot, const v1::EditRequest& request, const Job& job);
absl::StatusOr<Resampled> Resample(const Snapshot& snapshot, const v1::BalanceRequest& request, const Job& job);

struct Projected {
  v1::Fit fit;  // Of all the points, with the projection.
  v1::ProjectionReport report;
};

// The request has steps.
absl::StatusOr<Projected> FitProjection(const Snapshot& snapshot, const v1::FitProjectionRequest& request,
                                        const Job& job);

absl::StatusOr<v1::Diagnosis> Diagnose(const Snapshot& snapshot, const Job& job);

// Hands over the predictions for the points without a label, in batches that fit a reply and an update.
absl::Status PredictLabels(const Snapshot& snapshot, const v1::FillLabelsRequest& request, const Job& job,
                           absl::FunctionRef<absl::Status(v1::PredictedLabels&)> take);

absl::StatusOr<v1::BoundaryMap> MapBoundary(const Snapshot& snapshot, const v1::MapBoundaryRequest& request,
                                            const Job& job);

}  // namespace knn
