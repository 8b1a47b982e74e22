#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "core/collection/nursery.h"
#include "core/collection/state.h"
#include "core/store/ledger.h"

namespace knn {

// What a new collection starts with.
struct Seed {
  v1::CollectionSpec spec;
  v1::Fit fit;  // It is frozen, unless it is empty.
  // In id order and valid under the spec, or none.
  std::optional<Points> points = std::nullopt;
  uint64_t next_id = 0;
};

// Checks the spec and the fit, and leaves the fit as the new collection is to have it.
absl::StatusOr<std::shared_ptr<const Schema>> CheckSeed(Seed& seed);

// Hands over copies of the points, about `bytes` of them at a time, and stops at the first error.
absl::Status ForEachBatch(const Schema& schema, const Points& points, size_t bytes,
                          absl::FunctionRef<absl::Status(Points)> take);

// Checks the seed, stores it in an empty ledger as the collection `name`, and builds the state that
// the ledger then holds. After an error the ledger is of no use.
absl::StatusOr<State> Plant(const std::string& name, Seed seed, Ledger ledger, Nursery& nursery);

}  // namespace knn
