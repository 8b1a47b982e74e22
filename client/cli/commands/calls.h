// Where the client library's statuses and the command line's failures meet.
#pragma once

#include <string>
#include <utility>

#include "absl/status/statusor.h"
#include "client/cli/text/message.h"
#include "knn/v1/collection_service.pb.h"

namespace knn::cli {

inline void Must(const absl::Status& status) {
  if (!status.ok()) Fail(std::string(status.message()));
}

template <typename Value>
Value Must(absl::StatusOr<Value> result) {
  Must(result.status());
  return *std::move(result);
}

// A collection that can be used: one whose data could not be opened has no spec.
inline v1::Collection Usable(absl::StatusOr<v1::Collection> result) {
  v1::Collection collection = Must(std::move(result));
  if (!collection.failure().empty()) Fail(collection.name(), " could not be opened: ", collection.failure());
  return collection;
}

// Runs the body of a callback from the library, which takes a status in place of an exception.
template <typename Body>
absl::Status Caught(const Body& body) {
  try {
    body();
    return absl::OkStatus();
  } catch (const Failure& failure) {
    return absl::AbortedError(failure.message());
  }
}

}  // namespace knn::cli
