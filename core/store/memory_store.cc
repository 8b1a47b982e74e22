#include "core/store/memory_store.h"

#include <utility>

namespace knn {

class MemoryStore::MemoryCache final : public Cache {
 public:
  explicit MemoryCache(std::shared_ptr<Entries> entries) : entries_(std::move(entries)) {}

  std::vector<std::string> List() override {
    std::vector<std::string> names;
    for (const auto& [name, bytes] : *entries_) names.push_back(name);
    return names;
  }
  std::string Read(const std::string& name) override { return entries_->at(name); }
  absl::Status Write(const std::string& name, std::string_view bytes) override {
    (*entries_)[name] = bytes;
    return absl::OkStatus();
  }
  void Remove(const std::string& name) override { entries_->erase(name); }

 private:
  std::shared_ptr<Entries> entries_;
};

class MemoryStore::MemoryDatabase final : public Database {
 public:
  MemoryDatabase(Contents* contents, const std::atomic<Fault>* fault)
      : contents_(contents->values), cache_(contents->cache), fault_(*fault) {}

  absl::Status Write(const Batch& batch) override {
    const Fault fault = fault_;
    for (size_t i = 0; fault != Fault::kFailAndDiscard && i < batch.size(); ++i) {
      const std::string key(batch.key(i));
      switch (batch.action(i)) {
        case Batch::Action::kPut:
          contents_[key] = batch.value(i);
          break;
        case Batch::Action::kDelete:
          contents_.erase(key);
          break;
        case Batch::Action::kDeleteRange:
          contents_.erase(contents_.lower_bound(key), contents_.lower_bound(batch.value(i)));
          break;
      }
    }
    return fault == Fault::kNone ? absl::OkStatus() : absl::UnavailableError("the store was told to fail");
  }

  absl::StatusOr<std::optional<std::string>> Get(std::string_view key) override {
    const auto found = contents_.find(key);
    return found == contents_.end() ? std::nullopt : std::optional(found->second);
  }

  absl::Status Scan(std::string_view prefix, Visitor visit) override {
    for (auto at = contents_.lower_bound(prefix); at != contents_.end() && at->first.starts_with(prefix); ++at) {
      if (absl::Status status = visit(at->first, at->second); !status.ok()) return status;
    }
    return absl::OkStatus();
  }

  std::unique_ptr<Cache> OpenCache() override { return std::make_unique<MemoryCache>(cache_); }

 private:
  Entries& contents_;
  std::shared_ptr<Entries> cache_;
  const std::atomic<Fault>& fault_;
};

absl::StatusOr<std::vector<std::string>> MemoryStore::List() {
  const std::lock_guard lock(mutex_);
  std::vector<std::string> names;
  names.reserve(databases_.size());
  for (const auto& [name, contents] : databases_) names.push_back(name);
  return names;
}

size_t MemoryStore::draft_count() {
  const std::lock_guard lock(mutex_);
  return drafts_.size();
}

absl::StatusOr<std::unique_ptr<Database>> MemoryStore::Draft(const std::string& name) {
  const std::lock_guard lock(mutex_);
  return std::make_unique<MemoryDatabase>(&drafts_[name], &fault_);
}

absl::Status MemoryStore::Publish(const std::string& name) {
  const std::lock_guard lock(mutex_);
  databases_.insert(drafts_.extract(name));
  return absl::OkStatus();
}

absl::StatusOr<std::unique_ptr<Database>> MemoryStore::Open(const std::string& name) {
  const std::lock_guard lock(mutex_);
  const auto found = databases_.find(name);
  if (found == databases_.end()) return absl::NotFoundError("no such database");
  return std::make_unique<MemoryDatabase>(&found->second, &fault_);
}

absl::Status MemoryStore::Destroy(const std::string& name) {
  const std::lock_guard lock(mutex_);
  databases_.erase(name);
  drafts_.erase(name);
  return absl::OkStatus();
}

}  // namespace knn
