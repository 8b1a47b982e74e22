#pragma once

#include <cstddef>
#include <functional>
#include <string>
#include <utility>

#include "absl/status/status.h"
#include "core/parallel/cancellation.h"

namespace knn {

// How long work says how far it has come, and hears that it is no longer wanted. Cheap to copy.
class Job {
 public:
  using Report = std::function<void(const std::string& stage, double done)>;

  // One that nobody watches.
  Job() = default;
  // `report` is called on the thread that does the work, and `is_cancelled` on any.
  Job(Report report, IsCancelled is_cancelled) : report_(std::move(report)), is_cancelled_(std::move(is_cancelled)) {}

  // The stretch of this job from one share of it to another. An empty stage keeps the name.
  Job Part(double from, double to, const std::string& stage = "") const {
    Job part = *this;
    part.start_ = start_ + from * length_;
    part.length_ = (to - from) * length_;
    if (!stage.empty()) part.stage_ = stage;
    return part;
  }
  // One of `count` equal stretches.
  Job Step(size_t number, size_t count, const std::string& stage = "") const {
    return Part(Share(number, count), Share(number + 1, count), stage);
  }

  // Reports that `done` of `total` are done. CANCELLED if the work should stop. Not for the body of a parallel loop.
  absl::Status Advance(size_t done, size_t total) const {
    if (report_) report_(stage_, start_ + Share(done, total) * length_);
    return is_cancelled() ? absl::CancelledError("the call was cancelled") : absl::OkStatus();
  }
  bool is_cancelled() const { return is_cancelled_ && is_cancelled_(); }

 private:
  static double Share(size_t part, size_t whole) { return static_cast<double>(part) / static_cast<double>(whole); }

  Report report_;
  IsCancelled is_cancelled_;
  std::string stage_;
  double start_ = 0;
  double length_ = 1;
};

}  // namespace knn
