// What can be seen of a running server from outside.
#pragma once

#include <google/protobuf/wrappers.pb.h>
#include <grpcpp/impl/codegen/client_unary_call.h>
#include <unistd.h>

#include <chrono>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <random>
#include <sstream>
#include <string>
#include <thread>

#include "tests/server/stub_fixture.h"

namespace knn::testing {

inline constexpr double kMiB = 1 << 20;

inline std::filesystem::path ProcOf(pid_t pid) { return "/proc/" + std::to_string(pid); }

// The number after `name` at the start of a line, as in /proc and in a scrape, or 0.
inline double NumberAfter(const std::string& text, const std::string& name) {
  const size_t found = text.find("\n" + name);
  return found == std::string::npos ? 0 : std::stod(text.substr(found + 1 + name.size(), 40));
}

inline double ResidentMiB(pid_t pid) { return NumberAfter(ReadFile(ProcOf(pid) / "status"), "VmRSS:") / 1024; }
inline double PeakMiB(pid_t pid) { return NumberAfter(ReadFile(ProcOf(pid) / "status"), "VmHWM:") / 1024; }

inline double CpuSeconds(pid_t pid) {
  std::istringstream stat(ReadFile(ProcOf(pid) / "stat"));
  const std::vector<std::string> fields(std::istream_iterator<std::string>(stat), {});
  return (std::stod(fields.at(13)) + std::stod(fields.at(14))) / static_cast<double>(sysconf(_SC_CLK_TCK));
}

inline double Descriptors(pid_t pid) {
  return static_cast<double>(std::distance(std::filesystem::directory_iterator(ProcOf(pid) / "fd"), {}));
}

// Files may go while it looks.
inline double DiskMiB(const std::filesystem::path& folder) {
  double total = 0;
  std::error_code ended;
  for (std::filesystem::recursive_directory_iterator at(folder, ended), end; !ended && at != end; at.increment(ended)) {
    std::error_code gone;
    const auto size = static_cast<double>(at->file_size(gone));
    total += gone ? 0 : size;
  }
  return total / kMiB;
}

inline bool IsHealthy(grpc::Channel& channel, std::chrono::milliseconds timeout = std::chrono::seconds(20)) {
  // The health service's reply has the same encoding as an Int32Value, and 1 is SERVING.
  google::protobuf::Int32Value reply;
  grpc::ClientContext context;
  context.set_deadline(std::chrono::system_clock::now() + timeout);
  const grpc::internal::RpcMethod check("/grpc.health.v1.Health/Check", grpc::internal::RpcMethod::NORMAL_RPC);
  return grpc::internal::BlockingUnaryCall(&channel, check, &context, google::protobuf::Int32Value(), &reply).ok() &&
         reply.value() == 1;
}

// Whether it comes true within half a minute.
template <typename Condition>
bool Eventually(Condition condition) {
  const auto end = std::chrono::steady_clock::now() + std::chrono::seconds(30);
  while (!condition()) {
    if (std::chrono::steady_clock::now() > end) return false;
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
  }
  return true;
}

// A connection of its own, whose streams take in only a kilobyte that has not been asked for.
inline std::shared_ptr<grpc::Channel> ConnectApart(const std::string& address) {
  grpc::ChannelArguments arguments;
  arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
  arguments.SetInt(GRPC_ARG_HTTP2_BDP_PROBE, 0);
  arguments.SetInt(GRPC_ARG_HTTP2_STREAM_LOOKAHEAD_BYTES, 1024);
  return grpc::CreateCustomChannel(address, grpc::InsecureChannelCredentials(), arguments);
}

inline v1::Features UniformVectors(size_t count, size_t dimensions, uint32_t seed) {
  v1::Features features;
  features.mutable_vectors()->set_dimensions(dimensions);
  std::minstd_rand random(seed + 1);
  for (size_t i = 0; i < count * dimensions; ++i)
    features.mutable_vectors()->add_values(std::uniform_real_distribution<float>()(random));
  return features;
}

inline v1::UpsertPointsRequest UpsertOf(const std::string& collection, v1::Features features) {
  v1::UpsertPointsRequest request;
  request.set_collection(collection);
  *request.mutable_features() = std::move(features);
  return request;
}

inline v1::SearchRequest SearchOf(const std::string& collection, v1::Features query, uint32_t k) {
  v1::SearchRequest request;
  request.set_collection(collection);
  request.set_k(k);
  *request.mutable_query() = std::move(query);
  return request;
}

}  // namespace knn::testing
