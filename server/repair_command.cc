#include "server/repair_command.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <iostream>

#include "core/collection/repair.h"
#include "core/data/status.h"
#include "core/store/aliases.h"
#include "server/cluster/options.h"

namespace knn {
namespace {

absl::Status CheckFolder(const std::string& data_dir) {
  struct stat folder = {};
  if (stat(data_dir.c_str(), &folder) != 0) return Invalid("there is no data folder {}; give --data-dir", data_dir);
  if (geteuid() != 0 || folder.st_uid == 0) return absl::OkStatus();
  return Invalid("run this as the owner of {}, who could not read files made by root", data_dir);
}

// Returns whether the database opens afterwards.
bool ExamineAndRepair(RocksStore& store, const std::string& database) {
  const absl::Status found = Examine(store, database);
  std::cout << database << ": " << (found.ok() ? "sound" : found.message()) << '\n' << std::flush;
  if (found.ok()) return true;
  if (!absl::IsDataLoss(found)) {
    std::cout << "  left as it is\n";
    return false;
  }
  const absl::StatusOr<std::string> kept = Repair(store, database, [&](const Repairs& repairs) {
    if (database != kAliasDatabase) std::cout << "  points saved: " << repairs.point_count << '\n';
    if (repairs.losses.empty()) std::cout << "  nothing was lost\n";
    for (const std::string& loss : repairs.losses) std::cout << "  not saved: " << loss << '\n';
    std::cout << std::flush;
  });
  if (kept.ok()) {
    std::cout << "  repaired; the damaged original is kept in " << *kept << '\n';
  } else {
    std::cout << "  not repaired: " << kept.status().message() << '\n';
  }
  return kept.ok();
}

absl::Status RepairAll(const std::string& data_dir) {
  KNN_RETURN_IF_ERROR(CheckFolder(data_dir));
  KNN_ASSIGN_OR_RETURN(const std::unique_ptr<RocksStore> store, OpenRocksStore(data_dir));
  KNN_ASSIGN_OR_RETURN(const std::vector<std::string> databases, store->List());
  if (std::ranges::count(databases, cluster::kMembershipDatabase) > 0 ||
      std::filesystem::exists(std::filesystem::path(data_dir) / cluster::kFolder)) {
    return Invalid(
        "this is the folder of a node of a cluster, which copies a damaged replica from a peer when it starts");
  }
  if (databases.empty()) std::cout << data_dir << " holds no collections\n";
  size_t failures = 0;
  for (const std::string& database : databases) failures += ExamineAndRepair(*store, database) ? 0 : 1;
  if (failures == 0) return absl::OkStatus();
  return Error(absl::StatusCode::kDataLoss, "{} of {} databases could not be repaired", failures, databases.size());
}

}  // namespace

int RunRepair(const std::string& data_dir) {
  const absl::Status status = RepairAll(data_dir);
  if (!status.ok()) std::cerr << "knnd: " << status.message() << '\n';
  return status.ok() ? 0 : 1;
}

}  // namespace knn
