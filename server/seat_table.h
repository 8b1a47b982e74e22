#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstddef>
#include <functional>
#include <list>
#include <mutex>
#include <thread>

namespace knn {

// Calls that each hold a thread of the server. When there are too many, or their unread replies take too much memory,
// those that have waited longest for their clients are cancelled. Thread-safe.
class SeatTable {
 public:
  using Clock = std::chrono::steady_clock;

  struct Limits {
    size_t seats;
    size_t unread_bytes;
    Clock::duration grace;  // No shorter wait is ever ended.
    Clock::duration idle;   // A longer one always is.
  };

  // One call's place in the table, for as long as this lives. For the call's own thread.
  class Seat {
   public:
    Seat(SeatTable* table, std::function<void()> cancel);
    ~Seat();
    Seat(const Seat&) = delete;
    Seat& operator=(const Seat&) = delete;

    // False if the table was full, and no call could make way.
    bool has_room() const { return has_room_; }

    // The call waits for its client to send, or to read a reply that takes so much memory.
    void StartWaiting(size_t unread_bytes = 0);
    void StopWaiting();
    bool is_waiting() const { return since_.load() != kNever; }

    // A stream's own Read and Write, as waits.
    template <typename Stream, typename Message>
    bool Read(Stream& stream, Message* message) {
      StartWaiting();
      return Ended(stream.Read(message));
    }
    template <typename Stream, typename Message>
    bool Write(Stream& stream, const Message& message) {
      StartWaiting(BytesToSend(message));
      return Ended(stream.Write(message));
    }

   private:
    friend SeatTable;

    bool Ended(bool outcome) {
      StopWaiting();
      return outcome;
    }

    SeatTable& table_;
    const std::function<void()> cancel_;
    std::atomic<Clock::time_point> since_ = kNever;
    std::atomic<size_t> unread_bytes_ = 0;
    std::list<Seat*>::iterator place_;
    bool is_cancelled_ = false;  // The table's mutex guards it.
    bool has_room_;
  };

  explicit SeatTable(const Limits& limits);

  // A reply is held both as a message and encoded.
  template <typename Message>
  static size_t BytesToSend(const Message& message) {
    return 2 * message.ByteSizeLong();
  }

 private:
  static constexpr Clock::time_point kNever = Clock::time_point::max();

  // Needs mutex_. Returns the number of calls that are left.
  size_t Evict();

  const Limits limits_;
  std::atomic<size_t> unread_bytes_ = 0;
  std::mutex mutex_;  // Guards seats_.
  std::list<Seat*> seats_;
  std::condition_variable_any stopped_;
  std::jthread reaper_;
};

}  // namespace knn
