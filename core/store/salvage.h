// Reading around the damage in a RocksDB database.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/store/rocks_options.h"
#include "core/store/store.h"
#include "core/store/write_chain.h"

namespace knn {

// The keys strictly between two that could be read. Any of them may be missing, out of date, or back from deletion.
struct DoubtfulKeys {
  bool Overlaps(std::string_view first, std::string_view last) const {
    return after < last && (!before || first < *before);
  }

  std::string after;                  // Empty at the start.
  std::optional<std::string> before;  // Nothing at the end.
};

struct Losses {
  std::vector<DoubtfulKeys> keys;
  // Nothing if the chain of writes could not be read.
  std::optional<std::vector<LostWrites>> writes;
};

// Copies all that can be read of the database in `folder`, which stays as it is. It may make the folder `scratch`.
absl::StatusOr<Losses> Salvage(const rocksdb::Options& options, const std::string& folder, const std::string& scratch,
                               Database& copy);

}  // namespace knn
