#include "core/collection/alteration.h"

#include <string>
#include <utility>

#include "core/data/status.h"
#include "core/features/fit.h"
#include "core/features/projector.h"
#include "core/features/spec.h"

namespace knn {

absl::Status Unsuited(const absl::Status& error) {
  if (error.ok()) return error;
  return absl::FailedPreconditionError("the points do not suit the new settings: " + std::string(error.message()));
}

absl::StatusOr<std::shared_ptr<const Schema>> SchemaAfter(const Schema& before, const v1::Fit& fit, bool has_points,
                                                          const v1::UpdateCollectionRequest& request) {
  KNN_ASSIGN_OR_RETURN(v1::CollectionSpec spec, UpdateSpec(before.spec(), request));
  auto schema = std::make_shared<const Schema>(std::move(spec));
  if (fit.has_projection()) {
    KNN_RETURN_IF_ERROR(CheckSteps(*schema, fit.projection().steps()));
    bool is_reweighted = false;
    for (size_t i = 0; i < schema->feature_count(); ++i) is_reweighted |= schema->weight(i) != before.weight(i);
    if (is_reweighted || !SharesFit(before, *schema) || (request.has_freeze_fit() && !request.freeze_fit())) {
      return absl::FailedPreconditionError(
          "the projection was learned under this fit and its scaling and weights; remove the projection first");
    }
  } else if (request.freeze_fit() && (!NeedsFit(*schema) || !has_points)) {
    return absl::FailedPreconditionError(NeedsFit(*schema) ? "there are no points to make a fit of"
                                                           : "there is no fit to freeze, as these features need none");
  }
  return schema;
}

std::optional<bool> FreezeOf(const v1::UpdateCollectionRequest& request) {
  return request.has_freeze_fit() ? std::optional(request.freeze_fit()) : std::nullopt;
}

FitPlan PlanFit(const Schema& before, const Schema& after, v1::Fit fit, std::optional<bool> freeze, bool lacks_writes) {
  const bool has_fit = NeedsFit(after) || fit.has_projection();
  const bool frozen = has_fit && freeze.value_or(fit.frozen());
  const bool catches_up = frozen != fit.frozen() && lacks_writes;
  if (NeedsFit(after) && (catches_up || !SharesFit(before, after))) return {.kept = std::nullopt, .frozen = frozen};
  if (!has_fit) fit.Clear();
  fit.set_frozen(frozen);
  return {.kept = std::move(fit), .frozen = frozen};
}

absl::Status CheckStillSuits(const Schema& made_under, const Schema& now, const v1::Fit& fit) {
  if (!fit.has_projection() || (SharesFit(made_under, now) && CheckSteps(now, fit.projection().steps()).ok()))
    return absl::OkStatus();
  return absl::AbortedError("the collection's scaling or metric was changed meanwhile; try again");
}

}  // namespace knn
