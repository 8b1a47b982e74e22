#pragma once

#include <chrono>
#include <condition_variable>
#include <cstddef>
#include <functional>
#include <list>
#include <mutex>
#include <optional>
#include <utility>

#include "absl/status/statusor.h"
#include "core/parallel/cancellation.h"
#include "core/search/footprint.h"

namespace knn {

// Shares out the process's memory before it is used. Collections may grow only while that leaves room for the largest
// build that one of them may need, and for calls; builds that do not fit together take turns. It goes by estimates, and
// by the resident size where that is more. Each refusal is RESOURCE_EXHAUSTED. Thread-safe.
class MemoryBudget {
 public:
  // Bytes that are set aside for as long as this lives, which is no longer than whatever gave it.
  class Claim {
   public:
    Claim() = default;
    explicit Claim(std::function<void()> release) : release_(std::move(release)) {}
    Claim(Claim&& other) noexcept { release_.swap(other.release_); }
    Claim& operator=(Claim&& other) noexcept {
      release_.swap(other.release_);
      return *this;
    }
    ~Claim() {
      if (release_) release_();
    }

   private:
    std::function<void()> release_;
  };

  // One collection's part.
  class Account {
   public:
    // The budget must outlive the account. Null is one with no limit.
    explicit Account(MemoryBudget* budget);
    ~Account();
    Account(const Account&) = delete;
    Account& operator=(const Account&) = delete;

    // Records what is already so.
    void Set(Footprint footprint);
    // Claims whatever `footprint` has beyond the one that was set.
    absl::StatusOr<Claim> GrowTo(Footprint footprint);
    // Waits until its build fits. Returns nothing if the wait was cancelled.
    std::optional<Claim> AwaitBuild(const IsCancelled& is_cancelled);

   private:
    friend MemoryBudget;

    size_t build() const { return set_.build + claimed_.build; }

    MemoryBudget& budget_;
    // The budget's mutex guards these.
    Footprint set_;
    Footprint claimed_;
  };

  // `resident` measures the process.
  MemoryBudget(size_t limit, std::function<size_t()> resident);

  size_t limit() const { return limit_; }
  // What is in use or kept free. Collections cannot grow once it reaches the limit.
  size_t committed();

  // For a call that may wait for a build, and so must leave its room alone.
  absl::StatusOr<Claim> Reserve(size_t bytes);
  // For one that never does, or that ends when IsShort. It may use that room too, and builds then wait for it.
  absl::StatusOr<Claim> Borrow(size_t bytes);
  // Whether a build waits for borrowers, or `more` bytes would take the process too near its limit.
  bool IsShort(size_t more);
  size_t resident() const { return resident_(); }

 private:
  using Clock = std::chrono::steady_clock;

  // These need mutex_.
  size_t Estimated() const;
  size_t LargestBuild() const;
  // With the margin: what is in use or claimed now, and what would be with the largest build running and no borrower.
  size_t Now() const;
  size_t WithBuild() const;
  size_t Committed() const;
  // Refuses unless `taken()` leaves `bytes`, at once or after free memory has gone back to the kernel.
  absl::Status Check(size_t bytes, absl::FunctionRef<size_t()> taken);
  Claim Add(size_t& total, size_t bytes);

  const size_t limit_;
  const std::function<size_t()> resident_;

  std::mutex mutex_;  // Guards the rest.
  std::condition_variable released_;
  std::list<const Account*> accounts_;
  size_t reserved_ = 0;
  size_t borrowed_ = 0;
  size_t building_ = 0;
  size_t awaited_ = 0;  // By builds that only borrowers hold up.
  Clock::time_point next_trim_;
};

}  // namespace knn
