// The catalogue at one position of its log.
#pragma once

#include <map>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "core/data/schema.h"
#include "knn/peer/v1/logs.pb.h"

namespace knn::cluster {

namespace wire = peer::v1;

std::string LogOf(const std::string& uid, uint32_t shard);

// One version of a collection's settings.
struct Settings {
  Settings(uint64_t position, wire::Settings read);

  const v1::Fit& fit() const { return message.fit(); }
  // Whether the fit has yet to see some of these writes of each shard.
  bool Lacks(std::span<const uint64_t> sequences) const;
  // The same, for a fit that should follow the points.
  bool IsStale(std::span<const uint64_t> sequences) const;

  uint64_t version;
  wire::Settings message;
  std::shared_ptr<const Schema> schema;
};

// A collection that has not been dropped.
struct Listing {
  uint32_t shard_count() const { return holders.size(); }
  // The same on every node and in every release.
  uint32_t ShardOf(std::string_view id) const;
  bool IsHeld(uint32_t shard, const std::string& node) const;
  // As in "shard 2 of collection "wine"".
  std::string Describe(uint32_t shard) const;

  std::string uid;
  std::string name;
  std::shared_ptr<const Settings> settings;
  std::vector<std::vector<std::string>> holders;  // Of each shard.
  bool is_everywhere;
  bool has_logs;
  uint64_t catalog;  // The position of the view that it is from.
};

struct View {
  using SettingsTable = std::map<uint64_t, std::shared_ptr<const Settings>>;

  // Of no cluster.
  View() = default;
  // `table` has the settings of each collection that has not been dropped.
  View(uint64_t at, wire::Catalog read, SettingsTable table);

  // By its name or an alias.
  absl::StatusOr<std::shared_ptr<const Listing>> Find(const std::string& name) const;
  // Null if it has been dropped.
  std::shared_ptr<const Listing> FindUid(const std::string& uid) const;
  // Refuses a name that a new collection could not take.
  absl::Status CheckFree(const std::string& name) const;
  // In order.
  std::vector<std::string> AliasesOf(const std::string& uid) const;

  uint64_t position = 0;
  wire::Catalog catalog;
  SettingsTable settings;
  std::vector<std::string> nodes;                                 // In order.
  std::map<std::string, std::shared_ptr<const Listing>> by_uid;   // Drafts too.
  std::map<std::string, std::shared_ptr<const Listing>> by_name;  // Only those that are listed.
};

}  // namespace knn::cluster
