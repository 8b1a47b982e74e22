// What a change of settings leads to, worked out without the points.
#pragma once

#include <memory>
#include <optional>

#include "absl/status/statusor.h"
#include "core/data/schema.h"
#include "knn/v1/collection_service.pb.h"

namespace knn {

// The schema that follows, or why none can.
absl::StatusOr<std::shared_ptr<const Schema>> SchemaAfter(const Schema& before, const v1::Fit& fit, bool has_points,
                                                          const v1::UpdateCollectionRequest& request);

struct FitPlan {
  std::optional<v1::Fit> kept;  // Nothing if the points must be fitted anew.
  bool frozen;
};

std::optional<bool> FreezeOf(const v1::UpdateCollectionRequest& request);
// `lacks_writes` is whether the fit has yet to see some.
FitPlan PlanFit(const Schema& before, const Schema& after, v1::Fit fit, std::optional<bool> freeze, bool lacks_writes);

// ABORTED if the settings no longer suit a projection that was learned under `made_under`.
absl::Status CheckStillSuits(const Schema& made_under, const Schema& now, const v1::Fit& fit);

// Words an error of the stored points as the refusal of a change.
absl::Status Unsuited(const absl::Status& error);

// Whether a fit is to be made again though writes go on.
inline bool HasDrifted(const v1::Fit& fit, size_t changed_rows, bool has_new_category) {
  return has_new_category || 4 * changed_rows >= fit.point_count();
}

}  // namespace knn
