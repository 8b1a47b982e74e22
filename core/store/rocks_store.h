#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "core/store/data_folder.h"
#include "core/store/rocks_options.h"
#include "core/store/salvage.h"
#include "core/store/store.h"

namespace knn {

// A store with one RocksDB database per collection, so that damage and deletion stay local.
class RocksStore final : public Store {
 public:
  RocksStore(std::shared_ptr<const rocksdb::Options> options, std::unique_ptr<DataFolder> folder)
      : options_(std::move(options)), folder_(std::move(folder)) {}

  absl::StatusOr<std::vector<std::string>> List() override;
  absl::StatusOr<std::unique_ptr<Database>> Draft(const std::string& name) override;
  absl::Status Publish(const std::string& name) override;
  absl::StatusOr<std::unique_ptr<Database>> Open(const std::string& name) override;
  absl::Status Destroy(const std::string& name) override;

  // Copies all that can be read of a damaged database, which is closed and stays as it is, to the draft of its name.
  absl::StatusOr<Losses> Salvage(const std::string& name, Database& draft);
  // Puts that draft, once it is closed, in the database's place, and returns the path at which the database is kept.
  // After a crash the name has one or the other.
  absl::StatusOr<std::string> Replace(const std::string& name);
  // Finishes or clears away whatever a crash or an error has left half done. No draft may be open.
  absl::Status Tidy();

 private:
  absl::StatusOr<std::vector<std::string>> NamesEnding(std::string_view ending) const;
  absl::StatusOr<std::string> FinishReplacing(const std::string& name);

  const std::shared_ptr<const rocksdb::Options> options_;
  const std::unique_ptr<DataFolder> folder_;
};

// A store in `folder`, which is made if need be. It locks the folder, and fails if another process has.
absl::StatusOr<std::unique_ptr<RocksStore>> OpenRocksStore(const std::filesystem::path& folder,
                                                           const RocksSettings& settings = {});

}  // namespace knn
