// Durable storage, as little of it as collections need.
#pragma once

#include <forward_list>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "core/data/text_column.h"

namespace knn {

// Changes to a database, which take effect in order.
class Batch {
 public:
  enum class Action { kPut, kDelete, kDeleteRange };

  Batch() = default;
  Batch(Batch&&) = default;
  Batch& operator=(Batch&&) = default;

  void Put(std::string_view key, std::string_view value) { Lend(key, copies_.emplace_front(value)); }
  // The same without a copy of the value, which must outlive the batch.
  void Lend(std::string_view key, std::string_view value) { Add(Action::kPut, key, value); }
  void Delete(std::string_view key) { Add(Action::kDelete, key, {}); }
  // Deletes the keys in [begin, end).
  void DeleteRange(std::string_view begin, std::string_view end) {
    Add(Action::kDeleteRange, begin, copies_.emplace_front(end));
  }

  size_t size() const { return actions_.size(); }
  // Of the keys and values.
  size_t bytes() const { return keys_.text_bytes() + value_bytes_; }
  Action action(size_t i) const { return actions_[i]; }
  std::string_view key(size_t i) const { return keys_[i]; }
  std::string_view value(size_t i) const { return values_[i]; }

 private:
  void Add(Action action, std::string_view key, std::string_view value) {
    actions_.push_back(action);
    keys_.push_back(key);
    values_.push_back(value);
    value_bytes_ += value.size();
  }

  std::vector<Action> actions_;
  TextColumn keys_;
  std::vector<std::string_view> values_;
  size_t value_bytes_ = 0;
  std::forward_list<std::string> copies_;
};

// Entries that can be made again, so they are neither synced nor checked. A name is fit for a file. Not thread-safe.
class Cache {
 public:
  virtual ~Cache() = default;

  // These two give nothing for what cannot be read.
  virtual std::vector<std::string> List() = 0;
  virtual std::string Read(const std::string& name) = 0;
  // A failure leaves no entry, and a crash may leave part of one.
  virtual absl::Status Write(const std::string& name, std::string_view bytes) = 0;
  virtual void Remove(const std::string& name) = 0;
};

// An ordered map of bytes. Not thread-safe. Damage is reported as DATA_LOSS, never skipped.
class Database {
 public:
  virtual ~Database() = default;

  // Applies all of the batch or none, and returns once it is on disk. After an error either may have happened, and
  // later reads show which. Reads can show a write that a crash or an error kept from being synced; any successful
  // Write, even of an empty batch, puts that on disk too.
  virtual absl::Status Write(const Batch& batch) = 0;

  virtual absl::StatusOr<std::optional<std::string>> Get(std::string_view key) = 0;

  // Visits the keys that start with `prefix` in order, and stops at the visitor's first error.
  using Visitor = absl::FunctionRef<absl::Status(std::string_view key, std::string_view value)>;
  virtual absl::Status Scan(std::string_view prefix, Visitor visit) = 0;

  // Says that writes have paused, so it may do now what would otherwise slow the next opening.
  virtual void Rest() {}

  // The cache that is kept and destroyed with the database. It can be used from another thread, and after that,
  // but must not outlive the store.
  virtual std::unique_ptr<Cache> OpenCache() = 0;
};

// A set of databases, each under a name that is fit for a file. Thread-safe for distinct names.
class Store {
 public:
  virtual ~Store() = default;

  virtual absl::StatusOr<std::vector<std::string>> List() = 0;

  // Makes a database that holds `first`. After a crash it exists whole or not at all.
  absl::Status Create(const std::string& name, const Batch& first);

  // The same in steps, for contents of any size. A draft is an empty database that is not listed and does not outlast a
  // crash. Once it is closed, it is either published or destroyed.
  virtual absl::StatusOr<std::unique_ptr<Database>> Draft(const std::string& name) = 0;
  virtual absl::Status Publish(const std::string& name) = 0;

  // The database must not outlive the store, nor be opened twice at once.
  virtual absl::StatusOr<std::unique_ptr<Database>> Open(const std::string& name) = 0;

  // The database, or draft, must be closed. After a crash it exists whole or not at all.
  virtual absl::Status Destroy(const std::string& name) = 0;
};

}  // namespace knn
