#include "server/telemetry.h"

#include <prometheus/gauge.h>

#include "core/metric/kernels.h"
#include "server/log.h"

namespace knn {
namespace {

using prometheus::BuildCounter;
using prometheus::BuildHistogram;

prometheus::Histogram::BucketBoundaries SecondsBuckets() {
  return {25e-6, 50e-6, 100e-6, 250e-6, 500e-6, 1e-3, 2.5e-3, 5e-3, 10e-3, 25e-3,
          50e-3, 0.1,   0.25,   0.5,    1,      2.5,  5,      10,   30,    60};
}

LogLevel LevelOf(const absl::Status& status) {
  if (absl::IsInternal(status) || absl::IsDataLoss(status) || absl::IsUnavailable(status)) return LogLevel::kError;
  return absl::IsResourceExhausted(status) ? LogLevel::kWarning : LogLevel::kDebug;
}

}  // namespace

Telemetry::Telemetry()
    : durations_(BuildHistogram()
                     .Name("knn_rpc_duration_seconds")
                     .Help("Time to handle a call, or a message of a stream.")
                     .Register(*registry_)),
      requests_(BuildCounter()
                    .Name("knn_rpc_requests_total")
                    .Help("Calls, and messages of streams, by status code.")
                    .Register(*registry_)),
      queries_(BuildCounter().Name("knn_queries_total").Help("Queries answered.").Register(*registry_)),
      distances_(BuildCounter()
                     .Name("knn_distances_computed_total")
                     .Help("Points that the index scored for queries.")
                     .Register(*registry_)),
      builds_(BuildHistogram()
                  .Name("knn_build_duration_seconds")
                  .Help("Time to seal, merge or refit.")
                  .Register(*registry_)),
      syncs_(BuildHistogram()
                 .Name("knn_sync_duration_seconds")
                 .Help("Time to write and sync a group of writes.")
                 .Register(*registry_)
                 .Add({}, SecondsBuckets())),
      storage_errors_(
          BuildCounter().Name("knn_storage_errors_total").Help("Failures of storage.").Register(*registry_).Add({})) {
  prometheus::BuildGauge()
      .Name("knn_build_info")
      .Help("The server's version and SIMD instruction set.")
      .Register(*registry_)
      .Add({{"version", KNN_VERSION}, {"simd", SimdTargetName()}})
      .Set(1);
}

void Telemetry::OnCall(std::string_view method, const std::string& collection, const absl::Status& status,
                       Seconds took) {
  const std::string code = absl::StatusCodeToString(status.code());
  const absl::string_view message = status.message();
  LogLevel level = LevelOf(status);
  // An overloaded server refuses thousands of calls a second.
  if (level == LogLevel::kWarning) {
    const auto now = std::chrono::steady_clock::now();
    auto due = next_warning_.load();
    if (now < due || !next_warning_.compare_exchange_strong(due, now + std::chrono::seconds(1)))
      level = LogLevel::kDebug;
  }
  Log(level, "call",
      {{"method", method},
       {"collection", std::string_view(collection).substr(0, 100)},
       {"code", code},
       {"message", std::string_view(message.data(), message.size())},
       {"seconds", took.count()}});

  const std::lock_guard lock(mutex_);
  const auto found = series_.find(collection);
  auto& [name, series] = found == series_.end() ? *series_.begin() : *found;
  prometheus::Histogram*& duration = series.durations[method];
  if (duration == nullptr) {
    duration = &durations_.Add({{"method", std::string(method)}, {"collection", name}}, SecondsBuckets());
  }
  duration->Observe(took.count());
  prometheus::Counter*& count = series.requests[{method, status.code()}];
  if (count == nullptr) count = &requests_.Add({{"method", std::string(method)}, {"collection", name}, {"code", code}});
  count->Increment();
}

void Telemetry::OnQueries(const std::string& collection, QueryWork work) {
  const std::lock_guard lock(mutex_);
  if (const auto found = series_.find(collection); found != series_.end()) {
    found->second.queries->Increment(static_cast<double>(work.queries));
    found->second.distances->Increment(static_cast<double>(work.distances));
  }
}

void Telemetry::OnOpen(const std::string& collection) {
  Log(LogLevel::kInfo, "collection_opened", {{"collection", collection}});
  const prometheus::Labels labels = {{"collection", collection}};
  const std::lock_guard lock(mutex_);
  series_[collection] = {.queries = &queries_.Add(labels),
                         .distances = &distances_.Add(labels),
                         .builds = &builds_.Add(labels, SecondsBuckets())};
}

void Telemetry::OnDrop(const std::string& collection) {
  Log(LogLevel::kInfo, "collection_deleted", {{"collection", collection}});
  const std::lock_guard lock(mutex_);
  const auto entry = series_.extract(collection);
  if (!entry) return;
  const Series& series = entry.mapped();
  for (const auto& [method, duration] : series.durations) durations_.Remove(duration);
  for (const auto& [key, count] : series.requests) requests_.Remove(count);
  queries_.Remove(series.queries);
  distances_.Remove(series.distances);
  builds_.Remove(series.builds);
}

void Telemetry::OnSync(Seconds took) { syncs_.Observe(took.count()); }

void Telemetry::OnBuild(const std::string& collection, size_t points, bool refitted, Seconds took) {
  Log(took.count() < 0.1 ? LogLevel::kDebug : LogLevel::kInfo, "built",
      {{"collection", collection}, {"points", uint64_t{points}}, {"refitted", refitted}, {"seconds", took.count()}});
  const std::lock_guard lock(mutex_);
  if (const auto found = series_.find(collection); found != series_.end()) found->second.builds->Observe(took.count());
}

void Telemetry::OnError(const std::string& collection, const absl::Status& error) {
  Log(LogLevel::kError, "storage_failed", {{"collection", collection}, {"error", error.ToString()}});
  storage_errors_.Increment();
}

}  // namespace knn
