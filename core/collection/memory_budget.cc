#include "core/collection/memory_budget.h"

#include <algorithm>
#include <cstdint>

#include "core/data/allocator.h"
#include "core/data/status.h"

namespace knn {
namespace {

constexpr size_t kMiB = size_t{1} << 20;
// The program and the store's buffers, though no more than a quarter of the limit.
constexpr size_t kBaseBytes = 160 * kMiB;
// Parts of the limit: never given out; kept for calls; and a build small enough to count as a call.
constexpr size_t kMarginPart = 16;
constexpr size_t kCallsPart = 8;
constexpr size_t kSmallBuildPart = 64;
// A call's smaller needs are left to the margin.
constexpr size_t kLeastClaim = size_t{256} << 10;
constexpr std::chrono::milliseconds kPoll{20};
constexpr std::chrono::milliseconds kTrimInterval{500};

size_t Excess(size_t value, size_t over) { return value > over ? value - over : 0; }

MemoryBudget& Unlimited() {
  static auto* const budget = new MemoryBudget(SIZE_MAX / 2, [] { return size_t{0}; });
  return *budget;
}

}  // namespace

MemoryBudget::Account::Account(MemoryBudget* budget) : budget_(budget != nullptr ? *budget : Unlimited()) {
  const std::lock_guard lock(budget_.mutex_);
  budget_.accounts_.push_back(this);
}

MemoryBudget::Account::~Account() {
  const std::lock_guard lock(budget_.mutex_);
  budget_.accounts_.remove(this);
  budget_.next_trim_ = {};
}

void MemoryBudget::Account::Set(Footprint footprint) {
  const std::lock_guard lock(budget_.mutex_);
  set_ = footprint;
}

absl::StatusOr<MemoryBudget::Claim> MemoryBudget::Account::GrowTo(Footprint footprint) {
  const std::lock_guard lock(budget_.mutex_);
  const Footprint more{.kept = Excess(footprint.kept, set_.kept), .build = Excess(footprint.build, set_.build)};
  if (more.kept == 0 && more.build == 0) return Claim();
  const size_t larger_build = Excess(build() + more.build, budget_.LargestBuild());
  KNN_RETURN_IF_ERROR(budget_.Check(more.kept + larger_build, [&] { return budget_.Committed(); }));
  claimed_.kept += more.kept;
  claimed_.build += more.build;
  return Claim([this, more] {
    const std::lock_guard lock(budget_.mutex_);
    claimed_.kept -= more.kept;
    claimed_.build -= more.build;
  });
}

std::optional<MemoryBudget::Claim> MemoryBudget::Account::AwaitBuild(const IsCancelled& is_cancelled) {
  const size_t limit = budget_.limit_;
  std::unique_lock lock(budget_.mutex_);
  // Alone, a build runs even if the limit has been lowered since its writes: it may be what frees memory.
  while (budget_.building_ + budget_.borrowed_ > 0 &&
         budget_.Now() + build() + (build() > limit / kSmallBuildPart ? limit / kCallsPart : 0) > limit) {
    const size_t awaited = budget_.building_ == 0 ? build() : 0;
    budget_.awaited_ += awaited;
    budget_.released_.wait_for(lock, kPoll);
    lock.unlock();
    const bool is_over = is_cancelled && is_cancelled();
    lock.lock();
    budget_.awaited_ -= awaited;
    if (is_over) return std::nullopt;
  }
  return budget_.Add(budget_.building_, build());
}

MemoryBudget::MemoryBudget(size_t limit, std::function<size_t()> resident)
    : limit_(limit), resident_(std::move(resident)) {}

size_t MemoryBudget::committed() {
  const std::lock_guard lock(mutex_);
  return Committed();
}

absl::StatusOr<MemoryBudget::Claim> MemoryBudget::Reserve(size_t bytes) {
  if (bytes < kLeastClaim) return Claim();
  const std::lock_guard lock(mutex_);
  KNN_RETURN_IF_ERROR(Check(bytes, [&] { return std::max(WithBuild(), Now()); }));
  return Add(reserved_, bytes);
}

absl::StatusOr<MemoryBudget::Claim> MemoryBudget::Borrow(size_t bytes) {
  if (bytes < kLeastClaim) return Claim();
  const std::lock_guard lock(mutex_);
  KNN_RETURN_IF_ERROR(Check(bytes, [&] { return Now() + awaited_; }));
  return Add(borrowed_, bytes);
}

bool MemoryBudget::IsShort(size_t more) {
  const std::lock_guard lock(mutex_);
  return awaited_ > 0 || !Check(more, [&] { return resident_() + limit_ / kMarginPart; }).ok();
}

size_t MemoryBudget::Estimated() const {
  size_t total = std::min(kBaseBytes, limit_ / 4) + reserved_;
  for (const Account* account : accounts_) total += account->set_.kept + account->claimed_.kept;
  return total;
}

size_t MemoryBudget::LargestBuild() const {
  size_t largest = 0;
  for (const Account* account : accounts_) largest = std::max(largest, account->build());
  return largest;
}

size_t MemoryBudget::Now() const {
  return std::max(Estimated() + borrowed_ + building_, resident_()) + limit_ / kMarginPart;
}

size_t MemoryBudget::WithBuild() const {
  return std::max(Estimated(), Excess(resident_(), borrowed_ + building_)) + LargestBuild() + limit_ / kMarginPart;
}

size_t MemoryBudget::Committed() const { return WithBuild() + Excess(limit_ / kCallsPart, reserved_); }

absl::Status MemoryBudget::Check(size_t bytes, absl::FunctionRef<size_t()> taken) {
  if (taken() + bytes <= limit_) return absl::OkStatus();
  if (Clock::now() >= next_trim_) {
    ReleaseFreeMemory();
    next_trim_ = Clock::now() + kTrimInterval;
  }
  const size_t left = Excess(limit_, taken());
  if (bytes <= left && left > 0) return absl::OkStatus();
  return Error(absl::StatusCode::kResourceExhausted,
               "this needs up to {} MiB of memory, and {} MiB are left under the server's limit of {} MiB; send less "
               "at once, delete points or collections, or raise --memory-limit",
               (bytes + kMiB - 1) / kMiB, left / kMiB, limit_ / kMiB);
}

MemoryBudget::Claim MemoryBudget::Add(size_t& total, size_t bytes) {
  total += bytes;
  return Claim([this, &total, bytes] {
    const std::lock_guard lock(mutex_);
    total -= bytes;
    released_.notify_all();
  });
}

}  // namespace knn
