// The frame of a contender that is a server's clients, each of which asks one query at a time on its own connection.
#pragma once

#include <algorithm>
#include <atomic>
#include <charconv>
#include <functional>
#include <future>
#include <span>
#include <string_view>
#include <vector>

#include "tests/bench/driver.h"

namespace knn::bench {

inline uint32_t RowOfId(std::string_view id) {
  uint32_t row = UINT32_MAX;
  std::from_chars(id.data(), id.data() + id.size(), row);
  return row;
}

class Crowd {
 public:
  // Makes the call with this number, about one query, and writes the rows of the answer.
  using Client = std::function<void(size_t call, std::span<const float> query, std::span<uint32_t> rows)>;

  explicit Crowd(const Problem& problem) : problem_(problem) {}

  // Goes round the queries if there are fewer than `count`.
  double Query(size_t k, size_t count) {
    rows_.assign(count * k, UINT32_MAX);
    latencies_.resize(count);
    std::atomic<size_t> next = 0;
    const auto serve = [&](const Client& client) {
      for (size_t call = next++; call < count; call = next++) {
        const size_t first = call * problem_.dimensions % problem_.queries.size();
        latencies_[call] = Seconds([&] {
          client(call, std::span(problem_.queries).subspan(first, problem_.dimensions),
                 std::span(rows_).subspan(call * k, k));
        });
      }
    };
    return Seconds([&] {
      std::vector<std::future<void>> threads;
      threads.reserve(clients_.size());
      for (const Client& client : clients_) threads.push_back(std::async(std::launch::async, serve, std::ref(client)));
      for (std::future<void>& thread : threads) thread.get();
    });
  }

  std::vector<uint32_t> Rows() const { return rows_; }

 protected:
  // Replaces the clients.
  double Gather(size_t count, const std::function<Client()>& connect) {
    clients_.resize(count);
    return Seconds([&] { std::ranges::generate(clients_, connect); });
  }

  // "port" says where on this machine the server is. "latency" gives the seconds within which so many of 10,000 calls
  // of the last round were answered.
  double Obey(const std::string& command, size_t value) {
    if (command == "port") return port_ = value;
    if (command != "latency") throw std::invalid_argument("unknown command " + command);
    const auto place = latencies_.begin() + (latencies_.size() - 1) * value / 10'000;
    std::ranges::nth_element(latencies_, place);
    return *place;
  }

  const Problem& problem() const { return problem_; }
  std::string port() const { return std::to_string(port_); }

 private:
  const Problem& problem_;
  size_t port_ = 0;
  std::vector<Client> clients_;
  std::vector<uint32_t> rows_;
  std::vector<double> latencies_;
};

}  // namespace knn::bench
