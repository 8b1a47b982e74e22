#pragma once

#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "core/store/rocks_store.h"

namespace knn {

// What a repair has saved, and what it has not.
struct Repairs {
  size_t point_count = 0;
  // A phrase for each thing that is lost or in doubt. Empty if everything was saved.
  std::vector<std::string> losses;
};

// Reads all of a collection's database, or the aliases', and changes nothing. DATA_LOSS if it needs a repair.
absl::Status Examine(Store& store, const std::string& database);

// Replaces a damaged database with all that can be saved of it, and returns the path at which the original is kept. It
// calls `tell` before that, so that no crash can hide a loss. After an error the original is where it was, or kept.
absl::StatusOr<std::string> Repair(RocksStore& store, const std::string& database,
                                   absl::FunctionRef<void(const Repairs&)> tell);

}  // namespace knn
