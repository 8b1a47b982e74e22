#include "core/store/rocks_store.h"

#include <rocksdb/options.h>

#include <utility>

#include "core/data/status.h"
#include "core/store/rocks_database.h"

namespace knn {
namespace {

// The endings of a database's folder. It is made and removed as partial, and renamed in between.
constexpr const char* kWhole = ".rocksdb";
constexpr const char* kPartial = ".rocksdb-partial";
constexpr const char* kRepaired = ".rocksdb-repaired";  // Complete, and about to take the place of the whole one.
constexpr const char* kDamaged = ".rocksdb-damaged-";   // With a number. Never read or removed.

}  // namespace

absl::StatusOr<std::vector<std::string>> RocksStore::List() { return NamesEnding(kWhole); }

absl::StatusOr<std::unique_ptr<Database>> RocksStore::Draft(const std::string& name) {
  KNN_RETURN_IF_ERROR(folder_->Remove(name + kPartial));
  return CreateRocksDatabase(*options_, folder_->PathOf(name + kPartial));
}

absl::Status RocksStore::Publish(const std::string& name) { return folder_->Rename(name + kPartial, name + kWhole); }

absl::StatusOr<std::unique_ptr<Database>> RocksStore::Open(const std::string& name) {
  KNN_RETURN_IF_ERROR(folder_->Secure());
  return OpenRocksDatabase(*options_, folder_->PathOf(name + kWhole));
}

absl::Status RocksStore::Destroy(const std::string& name) {
  KNN_RETURN_IF_ERROR(folder_->Rename(name + kWhole, name + kPartial));
  return folder_->Remove(name + kPartial);
}

absl::StatusOr<Losses> RocksStore::Salvage(const std::string& name, Database& draft) {
  const std::string scratch = name + ".salvage" + kPartial;
  absl::StatusOr<Losses> losses =
      knn::Salvage(*options_, folder_->PathOf(name + kWhole), folder_->PathOf(scratch), draft);
  KNN_RETURN_IF_ERROR(folder_->Remove(scratch));
  return losses;
}

absl::StatusOr<std::string> RocksStore::Replace(const std::string& name) {
  KNN_RETURN_IF_ERROR(folder_->Rename(name + kPartial, name + kRepaired));
  return FinishReplacing(name);
}

absl::StatusOr<std::string> RocksStore::FinishReplacing(const std::string& name) {
  std::string aside;
  for (int number = 1; aside.empty() || folder_->Has(aside); ++number) aside = name + kDamaged + std::to_string(number);
  KNN_RETURN_IF_ERROR(folder_->Rename(name + kWhole, aside));
  KNN_RETURN_IF_ERROR(folder_->Rename(name + kRepaired, name + kWhole));
  return folder_->PathOf(aside);
}

absl::Status RocksStore::Tidy() {
  KNN_ASSIGN_OR_RETURN(const std::vector<std::string> repaired, NamesEnding(kRepaired));
  for (const std::string& name : repaired) KNN_RETURN_IF_ERROR(FinishReplacing(name).status());
  KNN_ASSIGN_OR_RETURN(const std::vector<std::string> leftovers, NamesEnding(kPartial));
  for (const std::string& name : leftovers) KNN_RETURN_IF_ERROR(folder_->Remove(name + kPartial));
  return absl::OkStatus();
}

absl::StatusOr<std::vector<std::string>> RocksStore::NamesEnding(std::string_view ending) const {
  KNN_ASSIGN_OR_RETURN(const std::vector<std::string> entries, folder_->List());
  std::vector<std::string> names;
  for (const std::filesystem::path entry : entries) {
    if (entry.extension() == ending) names.push_back(entry.stem());
  }
  return names;
}

absl::StatusOr<std::unique_ptr<RocksStore>> OpenRocksStore(const std::filesystem::path& folder,
                                                           const RocksSettings& settings) {
  std::shared_ptr<const rocksdb::Options> options = MakeRocksOptions(settings);
  KNN_ASSIGN_OR_RETURN(std::unique_ptr<DataFolder> opened, DataFolder::Open(options->env, folder));
  auto store = std::make_unique<RocksStore>(std::move(options), std::move(opened));
  KNN_RETURN_IF_ERROR(store->Tidy());
  return store;
}

}  // namespace knn
