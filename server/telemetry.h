#pragma once

#include <prometheus/counter.h>
#include <prometheus/histogram.h>
#include <prometheus/registry.h>

#include <atomic>
#include <chrono>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <utility>

#include "absl/status/status.h"
#include "core/collection/options.h"
#include "server/answers.h"

namespace knn {

// Counts and logs what the server does. A collection has series only while it exists: calls that name any other are
// counted under an empty name, so callers cannot make the series grow. Thread-safe.
class Telemetry final : public Observer {
 public:
  Telemetry();

  const std::shared_ptr<prometheus::Registry>& registry() const { return registry_; }

  // `method` is a literal.
  void OnCall(std::string_view method, const std::string& collection, const absl::Status& status, Seconds took);
  void OnQueries(const std::string& collection, QueryWork work);

  void OnOpen(const std::string& collection) override;
  void OnDrop(const std::string& collection) override;
  void OnSync(Seconds took) override;
  void OnBuild(const std::string& collection, size_t points, bool refitted, Seconds took) override;
  void OnError(const std::string& collection, const absl::Status& error) override;

 private:
  struct Series {
    std::map<std::string_view, prometheus::Histogram*> durations = {};
    std::map<std::pair<std::string_view, absl::StatusCode>, prometheus::Counter*> requests = {};
    // Null under the empty name.
    prometheus::Counter* queries = nullptr;
    prometheus::Counter* distances = nullptr;
    prometheus::Histogram* builds = nullptr;
  };

  std::shared_ptr<prometheus::Registry> registry_ = std::make_shared<prometheus::Registry>();
  prometheus::Family<prometheus::Histogram>& durations_;
  prometheus::Family<prometheus::Counter>& requests_;
  prometheus::Family<prometheus::Counter>& queries_;
  prometheus::Family<prometheus::Counter>& distances_;
  prometheus::Family<prometheus::Histogram>& builds_;
  prometheus::Histogram& syncs_;
  prometheus::Counter& storage_errors_;

  std::atomic<std::chrono::steady_clock::time_point> next_warning_;

  std::mutex mutex_;  // Guards series_, and keeps the series in it from being removed.
  std::map<std::string, Series> series_ = {{"", Series()}};
};

}  // namespace knn
