// Reading a collection from its records, which are trusted no further than requests are.
#pragma once

#include <cstdint>
#include <memory>

#include "absl/status/statusor.h"
#include "core/store/ledger.h"

namespace knn {

struct StoredCollection {
  std::shared_ptr<const Schema> schema;
  Ledger::Contents contents;
};

// DATA_LOSS for records that no writes could have left, whatever their checksums say. An unsound fit that follows the
// points is left out instead, as it is made again from them.
absl::StatusOr<StoredCollection> ReadStored(Ledger& ledger);

// Refuses counters that a collection of that many points cannot have.
absl::Status CheckCounters(const store::v1::Progress& progress, uint64_t point_count);

}  // namespace knn
