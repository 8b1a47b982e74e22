#pragma once

#include <atomic>
#include <string>
#include <thread>

namespace knn::testing {

// A loopback relay in front of a test's server that loses one reply: it hangs up in place of passing on the first
// bytes from the server that hold `marker`. The server has then done a write that the client knows nothing of.
class LossyRelay {
 public:
  enum class Afterwards { kServe, kRefuse };

  LossyRelay(const std::string& server_address, std::string marker, Afterwards afterwards);
  ~LossyRelay();
  LossyRelay(const LossyRelay&) = delete;
  LossyRelay& operator=(const LossyRelay&) = delete;

  const std::string& address() const { return address_; }
  bool lost() const { return lost_; }
  // Ends the refusing.
  void Serve() { afterwards_ = Afterwards::kServe; }

 private:
  void Run();
  void Relay(int client, int server);

  int server_port_;
  std::string marker_;
  std::atomic<Afterwards> afterwards_;
  int listener_;
  std::string address_;
  std::atomic<bool> lost_ = false;
  std::atomic<bool> stopping_ = false;
  std::thread thread_;
};

}  // namespace knn::testing
