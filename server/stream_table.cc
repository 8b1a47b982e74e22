#include "server/stream_table.h"

#include <utility>

namespace knn {

StreamTable::Seat::Seat(StreamTable* table, std::function<void()> cancel) : table_(*table), cancel_(std::move(cancel)) {
  const std::lock_guard lock(table_.mutex_);
  taken_ = table_.seats_.size() < table_.capacity_;
  if (taken_) table_.seats_.push_back(this);
}

void StreamTable::Seat::Leave() {
  const std::lock_guard lock(table_.mutex_);
  table_.seats_.remove(this);
}

void StreamTable::Seat::Touch() {
  const std::lock_guard lock(table_.mutex_);
  last_used_ = Clock::now();
}

StreamTable::StreamTable(size_t capacity, Clock::duration idle_limit)
    : capacity_(capacity), reaper_([this, idle_limit](const std::stop_token& stop) {
        std::unique_lock lock(mutex_);
        while (!stopped_.wait_for(lock, stop, idle_limit / 10, [&] { return stop.stop_requested(); })) {
          for (const Seat* seat : seats_) {
            if (Clock::now() - seat->last_used_ > idle_limit) seat->cancel_();
          }
        }
      }) {}

}  // namespace knn
