#include "client/cpp/servers.h"

#include <grpcpp/create_channel.h>
#include <grpcpp/security/credentials.h>

#include <algorithm>
#include <condition_variable>
#include <mutex>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "knn/v1/channel.h"

namespace knn::client {
namespace {

constexpr std::chrono::milliseconds kWatchPeriod(500);

std::shared_ptr<grpc::Channel> Connect(const std::string& address, const Options& options, bool one_of_several) {
  using std::chrono::seconds;
  grpc::ChannelArguments arguments = ChannelSettings(/*connecting=*/seconds(one_of_several ? 3 : 5));
  // A silent server is given up on only if there is another to go to.
  if (one_of_several) PingWhenSilent(/*silence=*/seconds(2), /*limit=*/seconds(3), arguments);
  // A new client must not inherit the back-off of an older one.
  arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
  // Room for the token of a write to every shard.
  arguments.SetInt(GRPC_ARG_MAX_METADATA_SIZE, 65'536);
  const std::optional<Tls>& tls = options.tls;
  return grpc::CreateCustomChannel(
      address,
      tls ? grpc::SslCredentials(
                {.pem_root_certs = tls->ca, .pem_private_key = tls->key, .pem_cert_chain = tls->certificate})
          : grpc::InsecureChannelCredentials(),
      arguments);
}

// gRPC ends the process over some of these.
absl::Status CheckOptions(const Options& options) {
  if (!std::ranges::all_of(options.api_key, absl::ascii_isgraph)) {
    return absl::InvalidArgumentError("the API key must be visible ASCII characters, with no space or line break");
  }
  if (!options.tls) return absl::OkStatus();
  for (const std::string* text : {&options.tls->ca, &options.tls->certificate, &options.tls->key}) {
    if (!text->empty() && !absl::StrContains(*text, "-----BEGIN "))
      return absl::InvalidArgumentError("a TLS certificate or key is not PEM text");
  }
  return options.tls->certificate.empty() == options.tls->key.empty()
             ? absl::OkStatus()
             : absl::InvalidArgumentError("give both a TLS certificate and its key, or neither");
}

}  // namespace

Servers::Servers(const Options& options)
    : addresses_(absl::StrSplit(options.address, ',')), usable_(CheckOptions(options)) {
  for (std::string& address : addresses_) {
    absl::StripAsciiWhitespace(&address);
    if (!address.empty()) continue;
    usable_.Update(absl::InvalidArgumentError(absl::StrCat(
        "the address is \"", options.address, "\", but must be HOST:PORT, or several with commas between them")));
  }
  if (!usable_.ok()) return;
  const bool several = addresses_.size() > 1;
  for (const std::string& address : addresses_) channels_.push_back(Connect(address, options, several));
  if (several) watcher_ = std::jthread([this](const std::stop_token& stop) { Watch(stop); });
}

size_t Servers::Leave(size_t server) {
  const size_t next = (server + 1) % size();
  current_.compare_exchange_strong(server, next);
  return next;
}

// gRPC reads a connection only while some thread polls. Without this one, the answer to a ping would lie unread while
// a stream's owner is busy, and the server would be taken for silent.
void Servers::Watch(const std::stop_token& stop) const {
  std::mutex mutex;
  std::condition_variable_any stopped;
  std::unique_lock lock(mutex);
  while (!stopped.wait_for(lock, stop, kWatchPeriod, [&] { return stop.stop_requested(); })) {
    for (const auto& channel : channels_) {
      const grpc_connectivity_state state = channel->GetState(/*try_to_connect=*/false);
      if (state == GRPC_CHANNEL_IDLE) continue;
      channel->WaitForStateChange(state, std::chrono::system_clock::now() + std::chrono::milliseconds(1));
    }
  }
}

}  // namespace knn::client
