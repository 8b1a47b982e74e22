#include "tests/client/lossy_relay.h"

#include <netinet/in.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <system_error>
#include <utility>

namespace knn::testing {
namespace {

constexpr int kPollMilliseconds = 10;

sockaddr_in Loopback(int port) { return {AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}, {}}; }

int NewSocket() { return socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0); }

}  // namespace

LossyRelay::LossyRelay(const std::string& server_address, std::string marker, Afterwards afterwards)
    : server_port_(std::stoi(server_address.substr(server_address.rfind(':') + 1))),
      marker_(std::move(marker)),
      afterwards_(afterwards),
      listener_(NewSocket()) {
  sockaddr_in local = Loopback(0);
  socklen_t size = sizeof(local);
  auto* generic = reinterpret_cast<sockaddr*>(&local);
  if (bind(listener_, generic, size) != 0 || listen(listener_, 8) != 0 || getsockname(listener_, generic, &size) != 0) {
    throw std::system_error(errno, std::generic_category(), "the relay cannot listen");
  }
  address_ = "127.0.0.1:" + std::to_string(ntohs(local.sin_port));
  thread_ = std::thread(&LossyRelay::Run, this);
}

LossyRelay::~LossyRelay() {
  stopping_ = true;
  thread_.join();
  close(listener_);
}

// One connection at a time is all that one client needs.
void LossyRelay::Run() {
  while (!stopping_) {
    pollfd waiting{listener_, POLLIN, 0};
    if (poll(&waiting, 1, kPollMilliseconds) <= 0) continue;
    const int client = accept4(listener_, nullptr, nullptr, SOCK_CLOEXEC);
    const int server = NewSocket();
    const sockaddr_in remote = Loopback(server_port_);
    const bool refusing = lost_ && afterwards_ == Afterwards::kRefuse;
    if (!refusing && connect(server, reinterpret_cast<const sockaddr*>(&remote), sizeof(remote)) == 0) {
      Relay(client, server);
    }
    close(server);
    close(client);
  }
}

void LossyRelay::Relay(int client, int server) {
  std::string replies;
  std::array<char, 65536> chunk{};
  while (!stopping_) {
    std::array<pollfd, 2> ends = {{{client, POLLIN, 0}, {server, POLLIN, 0}}};
    if (poll(ends.data(), ends.size(), kPollMilliseconds) <= 0) continue;
    const bool from_server = ends[1].revents != 0;
    const ssize_t size = read(from_server ? server : client, chunk.data(), chunk.size());
    if (size <= 0) return;
    if (from_server && !lost_) {
      replies.append(chunk.data(), size);
      lost_ = replies.find(marker_) != std::string::npos;
      if (lost_) return;
    }
    if (send(from_server ? client : server, chunk.data(), size, MSG_NOSIGNAL) != size) return;
  }
}

}  // namespace knn::testing
