#pragma once

#include <chrono>
#include <condition_variable>
#include <functional>
#include <list>
#include <mutex>
#include <thread>

namespace knn {

// The open streams. Each holds a thread of the server, so their number is capped and idle ones are ended. Thread-safe.
class StreamTable {
 public:
  using Clock = std::chrono::steady_clock;

  // One stream's place in the table, for as long as this lives.
  class Seat {
   public:
    Seat(StreamTable* table, std::function<void()> cancel);
    ~Seat() { Leave(); }
    Seat(const Seat&) = delete;
    Seat& operator=(const Seat&) = delete;

    // False if the table was full.
    bool is_taken() const { return taken_; }
    // Restarts the idle time.
    void Touch();
    // Frees the place early, once the messages are over.
    void Leave();

   private:
    friend StreamTable;

    StreamTable& table_;
    std::function<void()> cancel_;
    Clock::time_point last_used_ = Clock::now();
    bool taken_;
  };

  StreamTable(size_t capacity, Clock::duration idle_limit);

 private:
  const size_t capacity_;
  std::mutex mutex_;  // Guards seats_ and their times.
  std::list<Seat*> seats_;
  std::condition_variable_any stopped_;
  std::jthread reaper_;
};

}  // namespace knn
