#include "server/cluster/replica_files.h"

#include <utility>

#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "core/data/status.h"

namespace knn::cluster {

std::optional<ReplicaName> ReplicaName::Parse(const std::string& database) {
  const std::pair<std::string, std::string> sides = absl::StrSplit(database, '@');
  const std::pair<std::string, std::string> own = absl::StrSplit(sides.second, '.');
  const size_t dot = sides.first.rfind('.');
  ReplicaName name{.collection = sides.first.substr(0, dot), .uid = own.first};
  const bool is_one = dot != std::string::npos && absl::SimpleAtoi(sides.first.substr(dot + 1), &name.shard) &&
                      absl::SimpleAtoi(own.second, &name.generation);
  return is_one ? std::optional(name) : std::nullopt;
}

std::string ReplicaName::ToString() const { return fmt::format("{}.{}@{}.{}", collection, shard, uid, generation); }

absl::StatusOr<std::shared_ptr<Collection>> ReplicaFiles::Open(const IsCancelled& is_cancelled) const {
  KNN_ASSIGN_OR_RETURN(std::unique_ptr<Database> database, premises_.store->Open(name_.ToString()));
  absl::StatusOr<std::shared_ptr<Collection>> opened = absl::CancelledError("the replica has been closed");
  RunUnlessCancelled(is_cancelled, [&] {
    opened = Collection::Open(name_.collection, std::move(database), premises_.options, premises_.observer);
  });
  return opened;
}

absl::Status ReplicaFiles::Replace(absl::FunctionRef<absl::Status(Ledger&)> fill, absl::FunctionRef<void()> close) {
  Store& store = *premises_.store;
  ReplicaName next = name_;
  ++next.generation;
  const auto make = [&]() -> absl::Status {
    // An earlier try may have left some of it.
    KNN_RETURN_IF_ERROR(store.Destroy(next.ToString()));
    KNN_ASSIGN_OR_RETURN(std::unique_ptr<Database> draft, store.Draft(next.ToString()));
    Ledger ledger(std::move(draft));
    return fill(ledger);
  };
  absl::Status made = make();
  if (made.ok()) made = store.Publish(next.ToString());
  if (made.ok()) {
    close();
    std::swap(name_, next);
  }
  // What stays of an older generation goes at the next start.
  if (next.generation > 0) store.Destroy(next.ToString()).IgnoreError();
  return made;
}

}  // namespace knn::cluster
