#pragma once

#include <memory>
#include <string>

#include "core/collection/options.h"
#include "core/store/store.h"

namespace knn {

// Tells an observer of the failures of storage for a collection that is not open, and so has no journal to do it.
struct StorageWatch {
  // Returns the outcome of a call to the store, after reporting it if it is an error.
  absl::Status Report(absl::Status status) const;
  // A draft that reports its own failures, which sets them apart from those of whatever fills it.
  absl::StatusOr<std::unique_ptr<Database>> Draft(Store& store, const std::string& database) const;

  Observer* observer;
  std::string collection;
};

}  // namespace knn
