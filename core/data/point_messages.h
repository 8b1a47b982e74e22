// Between points and the API's messages.
#pragma once

#include "absl/status/statusor.h"
#include "core/data/points.h"
#include "knn/v1/point_service.pb.h"

namespace knn {

// The request's points in its order, with an empty id where it gave none. An error names the row at fault.
absl::StatusOr<Points> ReadPoints(const Schema& schema, const v1::UpsertPointsRequest& request);

// Equal messages get equal bytes, maps and all, so that a retried request has the same fingerprint.
std::string EncodeInKeyOrder(const google::protobuf::MessageLite& message);

// Refuses an attribute with no name or no value, or whose number is not finite.
absl::Status CheckAttributes(const google::protobuf::Map<std::string, v1::Attribute>& attributes);

// Checks all but the features of a point, and appends it to `out`, whose labels `labels` codes.
absl::Status AppendAllButFeatures(const v1::Point& point, Coder& labels, Points& out);

// Each fills an empty message with a point as it was given.
void WritePoint(const Schema& schema, const Points& points, size_t row, v1::Point& out);
void WriteAllButFeatures(const Points& points, size_t row, v1::Point& out);

}  // namespace knn
