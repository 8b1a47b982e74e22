// Between a collection's state and the records of a backup.
#pragma once

#include <string>

#include "absl/status/statusor.h"
#include "core/collection/backup_file.h"
#include "core/collection/nursery.h"
#include "core/collection/state.h"
#include "core/store/ledger.h"

namespace knn {

// Holds one record at a time, of about 1 MiB. Stops at the sink's first error, and returns it.
absl::Status WriteBackup(const std::string& name, const State& state, ByteSink sink);

// Checks a backup as strictly as requests are checked, stores it in an empty ledger as the collection `name`, and
// builds the state that the ledger then holds. After an error the ledger is of no use.
absl::StatusOr<State> ReadBackup(const std::string& name, ByteSource source, Ledger ledger, Nursery& nursery);

}  // namespace knn
