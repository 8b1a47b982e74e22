// The settings of a gRPC channel to knnd, from a client or from another node.
#pragma once

#include <grpcpp/support/channel_arguments.h>

#include <chrono>

namespace knn {

// It goes through no proxy, leaves retries to its owner, and reconnects soon. One attempt to connect may take
// `connecting`.
inline grpc::ChannelArguments ChannelSettings(std::chrono::milliseconds connecting) {
  grpc::ChannelArguments settings;
  settings.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  settings.SetInt(GRPC_ARG_ENABLE_CHANNELZ, 0);
  settings.SetInt(GRPC_ARG_ENABLE_RETRIES, 0);
  settings.SetInt(GRPC_ARG_INITIAL_RECONNECT_BACKOFF_MS, 100);
  settings.SetInt(GRPC_ARG_MAX_RECONNECT_BACKOFF_MS, 250);
  // Despite its name, this limits an attempt.
  settings.SetInt(GRPC_ARG_MIN_RECONNECT_BACKOFF_MS, static_cast<int>(connecting.count()));
  // The size of a reply depends on ids and labels that the caller has not seen yet.
  settings.SetMaxReceiveMessageSize(-1);
  return settings;
}

// Gives up on a server that has been silent for `silence` and then leaves a ping unanswered for `limit`. One that is
// only busy answers.
inline void PingWhenSilent(std::chrono::milliseconds silence, std::chrono::milliseconds limit,
                           grpc::ChannelArguments& settings) {
  settings.SetInt(GRPC_ARG_KEEPALIVE_TIME_MS, static_cast<int>(silence.count()));
  settings.SetInt(GRPC_ARG_KEEPALIVE_TIMEOUT_MS, static_cast<int>(limit.count()));
  settings.SetInt(GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0);
}

}  // namespace knn
