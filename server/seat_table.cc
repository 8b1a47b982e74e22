#include "server/seat_table.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "core/data/allocator.h"

namespace knn {

SeatTable::Seat::Seat(SeatTable* table, std::function<void()> cancel) : table_(*table), cancel_(std::move(cancel)) {
  const std::lock_guard lock(table_.mutex_);
  place_ = table_.seats_.insert(table_.seats_.end(), this);
  const Limits& limits = table_.limits_;
  has_room_ = (table_.seats_.size() <= limits.seats && table_.unread_bytes_ <= limits.unread_bytes) ||
              table_.Evict() <= limits.seats;
}

SeatTable::Seat::~Seat() {
  StopWaiting();
  const std::lock_guard lock(table_.mutex_);
  table_.seats_.erase(place_);
}

void SeatTable::Seat::StartWaiting(size_t unread_bytes) {
  table_.unread_bytes_ += unread_bytes - unread_bytes_.exchange(unread_bytes);
  since_ = Clock::now();
}

void SeatTable::Seat::StopWaiting() {
  since_ = kNever;
  table_.unread_bytes_ -= unread_bytes_.exchange(0);
}

SeatTable::SeatTable(const Limits& limits)
    : limits_(limits), reaper_([this](const std::stop_token& stop) {
        std::unique_lock lock(mutex_);
        for (bool was_over = false;
             !stopped_.wait_for(lock, stop, limits_.grace / 2, [&] { return stop.stop_requested(); });) {
          const bool is_over = unread_bytes_ > limits_.unread_bytes;
          Evict();
          if (!std::exchange(was_over, is_over) || is_over) continue;
          // The replies that were dropped are free by now.
          lock.unlock();
          ReleaseFreeMemory();
          lock.lock();
        }
      }) {}

size_t SeatTable::Evict() {
  const Clock::time_point now = Clock::now();
  size_t count = 0;
  size_t bytes = 0;
  std::vector<std::pair<Clock::duration, Seat*>> stalled;
  for (Seat* seat : seats_) {
    if (seat->is_cancelled_) continue;
    ++count;
    bytes += seat->unread_bytes_;
    if (const Clock::time_point since = seat->since_; since < now - limits_.grace)
      stalled.emplace_back(now - since, seat);
  }
  std::ranges::sort(stalled, std::greater());
  for (const auto& [waited, seat] : stalled) {
    const size_t unread = std::min(seat->unread_bytes_.load(), bytes);
    if (count <= limits_.seats && waited <= limits_.idle && (bytes <= limits_.unread_bytes || unread == 0)) continue;
    seat->is_cancelled_ = true;
    seat->cancel_();
    --count;
    bytes -= unread;
  }
  return count;
}

}  // namespace knn
