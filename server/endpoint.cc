#include "server/endpoint.h"

#include <netdb.h>
#include <sys/socket.h>

#include <array>
#include <charconv>
#include <memory>

#include "core/data/status.h"

namespace knn {

absl::StatusOr<Endpoint> Endpoint::Resolve(const std::string& address) {
  const size_t colon = address.rfind(':');
  const char* const end = address.data() + address.size();
  uint16_t port = 0;
  const auto [rest, error] = std::from_chars(colon == std::string::npos ? end : &address[colon + 1], end, port);
  if (error != std::errc() || rest != end || colon == 0) {
    return Invalid("{} is not an address; expected HOST:PORT, such as 127.0.0.1:7560", Quote(address));
  }
  std::string host = address.substr(0, colon);
  if (host.starts_with('[') && host.ends_with(']')) host = host.substr(1, host.size() - 2);

  addrinfo* found = nullptr;
  if (const int code = getaddrinfo(host.c_str(), nullptr, nullptr, &found); code != 0) {
    return Invalid("cannot resolve {}: {}", Quote(host), gai_strerror(code));
  }
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> owner(found, freeaddrinfo);
  const addrinfo* chosen = found;
  while (chosen != nullptr && chosen->ai_family != AF_INET) chosen = chosen->ai_next;
  if (chosen == nullptr) chosen = found;

  std::array<char, NI_MAXHOST> text{};
  getnameinfo(chosen->ai_addr, chosen->ai_addrlen, text.data(), text.size(), nullptr, 0, NI_NUMERICHOST);
  host = chosen->ai_family == AF_INET ? text.data() : fmt::format("[{}]", text.data());
  return Endpoint{.host = host, .port = port, .is_loopback = host.starts_with("127.") || host == "[::1]"};
}

}  // namespace knn
