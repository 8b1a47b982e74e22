// Learning a projection, step by step.
#pragma once

#include "absl/status/statusor.h"
#include "core/features/projector.h"
#include "core/learn/examples.h"
#include "core/learn/job.h"
#include "knn/v1/learning_service.pb.h"

namespace knn {

// Whether any step learns from labels or targets.
bool IsSupervised(const ProjectionSteps& steps);

// Learns from those of the `chosen` examples that can teach the steps: never a synthetic one or a predicted label. The
// space has a fit without a projection, and the steps have passed CheckSteps.
absl::StatusOr<v1::ProjectionReport> LearnProjection(const Space& space, const Examples& examples,
                                                     Examples::Numbers chosen, const ProjectionSteps& steps,
                                                     const Job& job);

}  // namespace knn
