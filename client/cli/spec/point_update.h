#pragma once

#include "client/cli/flags.h"
#include "knn/v1/point_service.pb.h"
#include "knn/v1/spec.pb.h"

namespace knn::cli {

// The changes that the flags ask for, without an id. Fails if there are none.
v1::PointUpdate ParseUpdate(const UpdateFlags& flags, const v1::CollectionSpec& spec);

}  // namespace knn::cli
