// Between a collection's state and the records of a backup.
#pragma once

#include <string>

#include "absl/status/statusor.h"
#include "core/collection/backup_file.h"
#include "core/collection/nursery.h"
#include "core/collection/state.h"
#include "core/store/ledger.h"

namespace knn {

struct PointRef {
  const Points* points;
  uint32_t row;
};

// Holds one record at a time, of about 1 MiB. Stops at the sink's first error, and returns it.
absl::Status WriteBackup(const std::string& name, const State& state, ByteSink sink);
// The same for head.point_count() points, which `next` gives in id order. Each need last only until the next.
absl::Status WriteBackup(const store::v1::BackupHead& head, const Schema& schema, const v1::Fit& fit, ByteSink sink,
                         absl::FunctionRef<absl::StatusOr<PointRef>()> next);

// A backup that is being read, and checked as strictly as requests are.
class BackupContents {
 public:
  // Reads all but the points. The source must outlive the contents.
  static absl::StatusOr<BackupContents> Open(ByteSource source);

  const store::v1::BackupHead& head() const { return head_; }
  const std::shared_ptr<const Schema>& schema() const { return schema_; }
  const v1::Fit& fit() const { return fit_; }

  // Hands over the points in id order, a record at a time, and reads on to the end.
  absl::Status ReadPoints(absl::FunctionRef<absl::Status(Points)> take);

 private:
  explicit BackupContents(ByteSource source) : reader_(source) {}

  BackupReader reader_;
  store::v1::BackupHead head_;
  std::shared_ptr<const Schema> schema_;
  v1::Fit fit_;
};

// Stores a backup in an empty ledger as the collection `name`, and
// builds the state that the ledger then holds. After an error the ledger is of no use.
absl::StatusOr<State> ReadBackup(const std::string& name, ByteSource source, Ledger ledger, Nursery& nursery);

}  // namespace knn
