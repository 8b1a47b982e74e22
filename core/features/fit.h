// Fitting the transform: medians, scalers, categories and a covariance.
#pragma once

#include <memory>

#include "core/data/points.h"
#include "core/data/schema.h"
#include "knn/v1/spec.pb.h"

namespace knn {

// Whether the metric is mahalanobis with no given covariance.
bool FitsCovariance(const Schema& schema);

// Whether distances depend on the points as a whole. They do not for unscaled vectors, unless a covariance is fitted.
bool NeedsFit(const Schema& schema);

// Whether a fit made under schema `a` serves under `b`, which differs from it only in settings.
bool SharesFit(const Schema& a, const Schema& b);

// The fit that scikit-learn's median imputer, scaler and one-hot encoder would make. It does not depend on the order of
// the rows. The caller sets its version.
v1::Fit FitRows(const std::shared_ptr<const Schema>& schema, const Rows& rows);

}  // namespace knn
