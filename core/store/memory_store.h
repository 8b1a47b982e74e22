#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "core/store/store.h"

namespace knn {

// A store in memory, for tests. Databases last as long as it does, so opening one again is a restart.
class MemoryStore final : public Store {
 public:
  enum class Fault { kNone, kFailAndDiscard, kFailButKeep };

  // What happens to writes from now on.
  void set_fault(Fault fault) { fault_ = fault; }
  size_t draft_count();

  absl::StatusOr<std::vector<std::string>> List() override;
  absl::StatusOr<std::unique_ptr<Database>> Draft(const std::string& name) override;
  absl::Status Publish(const std::string& name) override;
  absl::StatusOr<std::unique_ptr<Database>> Open(const std::string& name) override;
  absl::Status Destroy(const std::string& name) override;

 private:
  class MemoryDatabase;
  class MemoryCache;
  using Entries = std::map<std::string, std::string, std::less<>>;
  struct Contents {
    Entries values;
    std::shared_ptr<Entries> cache = std::make_shared<Entries>();
  };

  std::atomic<Fault> fault_ = Fault::kNone;
  std::mutex mutex_;  // Guards the sets of databases, not what is in them.
  std::map<std::string, Contents> databases_;
  std::map<std::string, Contents> drafts_;
};

}  // namespace knn
