#include "core/collection/storage_watch.h"

#include <utility>

namespace knn {
namespace {

class WatchedDatabase final : public Database {
 public:
  WatchedDatabase(std::unique_ptr<Database> database, StorageWatch watch)
      : database_(std::move(database)), watch_(std::move(watch)) {}

  absl::Status Write(const Batch& batch) override { return watch_.Report(database_->Write(batch)); }

  absl::StatusOr<std::optional<std::string>> Get(std::string_view key) override {
    absl::StatusOr<std::optional<std::string>> value = database_->Get(key);
    watch_.Report(value.status()).IgnoreError();
    return value;
  }

  absl::Status Scan(std::string_view prefix, Visitor visit) override {
    return watch_.Report(database_->Scan(prefix, visit));
  }

  std::unique_ptr<Cache> OpenCache() override { return database_->OpenCache(); }

 private:
  std::unique_ptr<Database> database_;
  StorageWatch watch_;
};

}  // namespace

absl::Status StorageWatch::Report(absl::Status status) const {
  if (!status.ok()) observer->OnError(collection, status);
  return status;
}

absl::StatusOr<std::unique_ptr<Database>> StorageWatch::Draft(Store& store, const std::string& database) const {
  absl::StatusOr<std::unique_ptr<Database>> draft = store.Draft(database);
  if (!draft.ok()) return Report(draft.status());
  return std::make_unique<WatchedDatabase>(*std::move(draft), *this);
}

}  // namespace knn
