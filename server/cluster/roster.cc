#include "server/cluster/roster.h"

#include <algorithm>
#include <utility>

namespace knn::cluster {
namespace {

constexpr Clock::duration kSilence = 3s;

const wire::ReplicaReport* Find(const Roster::Report* node, const std::string& uid, uint32_t shard) {
  if (node == nullptr) return nullptr;
  using Key = std::pair<std::string_view, uint32_t>;
  const auto key_of = [](const wire::ReplicaReport& report) { return Key(report.uid(), report.shard()); };
  const auto& replicas = node->heartbeat.replicas();
  const auto found = std::partition_point(replicas.begin(), replicas.end(),
                                          [&](const auto& report) { return key_of(report) < Key(uid, shard); });
  return found != replicas.end() && key_of(*found) == Key(uid, shard) ? &*found : nullptr;
}

}  // namespace

void Roster::Announce(wire::Heartbeat own, bool aloud) {
  if (aloud) nats_.Broadcast(own);
  {
    const std::lock_guard lock(reports_->mutex);
    reports_->own_node = own.node();
    reports_->by_node[reports_->own_node] = std::make_shared<const Report>(Report{std::move(own), Clock::now()});
  }
  if (subscription_) return;
  const auto hear = [reports = reports_](std::string_view bytes) {
    Report report{.heartbeat = {}, .heard = Clock::now()};
    if (!report.heartbeat.ParseFromArray(bytes.data(), bytes.size())) return;
    const std::string node = report.heartbeat.node();
    const std::lock_guard lock(reports->mutex);
    if (node == reports->own_node) {
      reports->twin_heard = report.heard;
    } else {
      reports->by_node[node] = std::make_shared<const Report>(std::move(report));
    }
  };
  subscription_ = nats_.Listen(hear).value_or(nullptr);
}

std::shared_ptr<const Roster::Report> Roster::Of(const std::string& node) const {
  const std::lock_guard lock(reports_->mutex);
  const auto found = reports_->by_node.find(node);
  return found != reports_->by_node.end() && Clock::now() - found->second->heard < kSilence ? found->second : nullptr;
}

std::optional<wire::ReplicaReport> Roster::Of(const std::string& node, const std::string& uid, uint32_t shard) const {
  const std::shared_ptr<const Report> report = Of(node);
  const wire::ReplicaReport* const replica = Find(report.get(), uid, shard);
  return replica == nullptr ? std::nullopt : std::optional(*replica);
}

bool Roster::IsReady(const std::string& node, const std::string& uid, uint32_t shard) const {
  const std::shared_ptr<const Report> report = Of(node);
  const wire::ReplicaReport* const replica = Find(report.get(), uid, shard);
  return replica != nullptr && replica->state() == v1::REPLICA_STATE_READY;
}

bool Roster::HasTwin() const {
  const std::lock_guard lock(reports_->mutex);
  return reports_->twin_heard && Clock::now() - *reports_->twin_heard < kSilence;
}

}  // namespace knn::cluster
