#include "server/cluster/view.h"

#include <algorithm>
#include <utility>

#include "core/collection/names.h"
#include "core/data/checksum.h"
#include "core/data/status.h"
#include "core/features/fit.h"

namespace knn::cluster {

std::string LogOf(const std::string& uid, uint32_t shard) { return fmt::format("KNN_{}_{}", uid, shard); }

Settings::Settings(uint64_t position, wire::Settings read)
    : version(position), message(std::move(read)), schema(std::make_shared<const Schema>(message.spec())) {}

bool Settings::IsStale(std::span<const uint64_t> sequences) const {
  return NeedsFit(*schema) && !fit().frozen() && Lacks(sequences);
}

bool Settings::Lacks(std::span<const uint64_t> sequences) const {
  const auto& seen = message.fitted_sequences();
  for (int shard = 0; std::cmp_less(shard, sequences.size()); ++shard) {
    if (sequences[shard] > (shard < seen.size() ? seen[shard] : 0)) return true;
  }
  return false;
}

uint32_t Listing::ShardOf(std::string_view id) const {
  // A CRC is linear, so without the multiplication ids that count upwards could favour some shards.
  const uint32_t mixed = Crc32(id) * 0x9E3779B1;
  return uint64_t{mixed} * shard_count() >> 32;
}

bool Listing::IsHeld(uint32_t shard, const std::string& node) const {
  return shard < shard_count() && (is_everywhere || std::ranges::count(holders[shard], node) > 0);
}

std::string Listing::Describe(uint32_t shard) const {
  return fmt::format("shard {} of collection {}", shard, Quote(name));
}

View::View(uint64_t at, wire::Catalog read, SettingsTable table)
    : position(at), catalog(std::move(read)), settings(std::move(table)) {
  for (const auto& [name, member] : catalog.nodes()) nodes.push_back(name);
  std::ranges::sort(nodes);
  for (const auto& [uid, entry] : catalog.collections()) {
    if (entry.stage() == wire::STAGE_DROPPED) continue;
    Listing listing{.uid = uid,
                    .name = entry.name(),
                    .settings = settings.at(entry.settings()),
                    .holders = {},
                    .is_everywhere = entry.everywhere(),
                    .has_logs = entry.has_logs(),
                    .catalog = position};
    for (const wire::Holders& holders : entry.shards()) {
      listing.holders.push_back(entry.everywhere() ? nodes
                                                   : std::vector(holders.nodes().begin(), holders.nodes().end()));
    }
    for (std::vector<std::string>& holders : listing.holders) std::ranges::sort(holders);
    by_uid[uid] = std::make_shared<const Listing>(std::move(listing));
    if (entry.stage() == wire::STAGE_LISTED) by_name[entry.name()] = by_uid[uid];
  }
}

absl::StatusOr<std::shared_ptr<const Listing>> View::Find(const std::string& name) const {
  if (const auto found = by_name.find(name); found != by_name.end()) return found->second;
  if (const auto alias = catalog.aliases().find(name); alias != catalog.aliases().end())
    return by_uid.at(alias->second);
  return NoSuchCollection(name);
}

std::shared_ptr<const Listing> View::FindUid(const std::string& uid) const {
  const auto found = by_uid.find(uid);
  return found == by_uid.end() ? nullptr : found->second;
}

absl::Status View::CheckFree(const std::string& name) const {
  KNN_RETURN_IF_ERROR(CheckName("collection name", name));
  return CheckRoomForCollection(name, by_name.contains(name), catalog.aliases().contains(name), by_name.size());
}

std::vector<std::string> View::AliasesOf(const std::string& uid) const {
  std::vector<std::string> aliases;
  for (const auto& [alias, target] : catalog.aliases()) {
    if (target == uid) aliases.push_back(alias);
  }
  std::ranges::sort(aliases);
  return aliases;
}

}  // namespace knn::cluster
