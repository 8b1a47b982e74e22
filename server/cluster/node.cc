#include "server/cluster/node.h"

#include <algorithm>
#include <utility>

#include "core/collection/names.h"

namespace knn::cluster {

Occupied::Hold Occupied::Take(const std::string& uid) {
  if (const std::lock_guard lock(mutex_); !uids_.insert(uid).second) return nullptr;
  return {this, [uid](Occupied* self) {
            const std::lock_guard lock(self->mutex_);
            self->uids_.erase(uid);
          }};
}

bool Occupied::Has(const std::string& uid) const {
  const std::lock_guard lock(mutex_);
  return uids_.contains(uid);
}

Node::Node(Options given, const Secrets& secrets, const Premises& shared, std::unique_ptr<Nats> connection,
           std::unique_ptr<Directory> opened)
    : options(std::move(given)),
      premises(shared),
      nats(std::move(connection)),
      directory(std::move(opened)),
      roster(nats.get()),
      peers(secrets),
      holdings(nats.get(), directory.get(), premises,
               [this](const Listing& listing, const wire::Target& target, const Errand& errand) {
                 return router.Open(listing, target, /*for_replica=*/true, errand);
               }),
      router(directory.get(), &roster, &holdings, &peers) {}

absl::StatusOr<std::shared_ptr<const Listing>> Node::Renew(const Listing& listing) const {
  if (std::shared_ptr<const Listing> now = directory->view()->FindUid(listing.uid)) return now;
  return WasDeleted(listing.name);
}

bool Node::IsFirstUp(const std::vector<std::string>& nodes) const {
  const auto first = std::ranges::find_if(nodes, [&](const std::string& node) { return roster.Of(node) != nullptr; });
  return first != nodes.end() && *first == directory->node();
}

}  // namespace knn::cluster
