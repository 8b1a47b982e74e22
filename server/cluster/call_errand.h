#pragma once

#include <memory>
#include <string>

#include "server/backend.h"
#include "server/cluster/node.h"

namespace knn::cluster {

// An errand for a call, whose new token it adds to when it ends.
class CallErrand : public Errand {
 public:
  // The call must outlive the errand.
  explicit CallErrand(Call* call);
  ~CallErrand();
  CallErrand(const CallErrand&) = delete;
  CallErrand& operator=(const CallErrand&) = delete;

  // Reads the call's token, and returns a view that is as new as that asks.
  absl::StatusOr<std::shared_ptr<const View>> Begin(Node& node);
  // The same, and then finds a collection in it. A miss is checked against the log.
  absl::StatusOr<std::shared_ptr<const Listing>> Begin(Node& node, const std::string& name);

 private:
  Call& call_;
};

}  // namespace knn::cluster
