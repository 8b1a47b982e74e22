#include "client/cpp/transport.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "client/cpp/internal/operations.h"
#include "client/cpp/utf8.h"

namespace knn::client {
namespace {

using google::protobuf::Message;

constexpr absl::Duration kFirstPause = absl::Milliseconds(20);
constexpr absl::Duration kLongestPause = absl::Milliseconds(250);
// The default `retry_for`. A cluster may take this long to choose a new leader for a log.
constexpr absl::Duration kRetryOne = absl::Seconds(1);
constexpr absl::Duration kRetrySeveral = absl::Seconds(15);
constexpr const char* kUnreachable = "cannot reach knnd at ";
constexpr const char* kTokenHeader = "knn-token";

}  // namespace

Transport::Transport(Options options)
    : options_(std::move(options)),
      servers_(options_),
      retry_for_(options_.retry_for.value_or(servers_.size() > 1 ? kRetrySeveral : kRetryOne)) {}

absl::Status Transport::Call(std::string_view method, const Message& request, Message* reply) const {
  if (!servers_.usable().ok()) return servers_.usable();
  if (absl::Status text = CheckUtf8(request); !text.ok()) return text;
  const std::string path = Path(method);
  return Retry([&](size_t server, absl::Time deadline) {
    Operations operations;
    grpc::ClientContext context;
    Sign(context);
    context.set_deadline(absl::ToChronoTime(deadline));
    grpc::Status status;
    const auto call = Stub(servers_.channel(server)).PrepareUnaryCall(&context, path, request, operations.queue());
    call->StartCall();
    call->Finish(reply, &status, &status);
    operations.Await();
    return Conclude(context, FromGrpc(status), server);
  });
}

absl::Status Transport::Retry(absl::FunctionRef<absl::Status(size_t server, absl::Time deadline)> attempt) const {
  const absl::Time deadline = absl::Now() + options_.timeout;
  absl::Time give_up;
  absl::Duration pause = kFirstPause;
  // What a server said, which tells more than a deadline or a refused connection that follows it.
  std::optional<absl::Status> said;
  for (size_t server = servers_.current(), tries = 1;; ++tries) {
    absl::Status status = attempt(server, deadline);
    // gRPC cancels the calls that meet a server as it stops.
    if (absl::IsCancelled(status)) {
      status = absl::UnavailableError(absl::StrCat(kUnreachable, servers_.address(server), ": it cancelled the call"));
    }
    if (!absl::IsUnavailable(status) && !absl::IsDeadlineExceeded(status)) return status;
    server = servers_.Leave(server);
    if (absl::IsDeadlineExceeded(status)) return said.value_or(status);
    if (!absl::StartsWith(status.message(), kUnreachable)) said = status;
    if (tries == 1) give_up = std::min(deadline, absl::Now() + retry_for_);
    if (tries % servers_.size() == 0) {
      const absl::Time next = std::min(give_up, absl::Now() + pause);
      // gRPC reconnects only while some thread polls, which a plain sleep would not do.
      servers_.channel(server)->WaitForConnected(absl::ToChronoTime(next));
      absl::SleepFor(next - absl::Now());
      pause = std::min(2 * pause, kLongestPause);
    }
    if (absl::Now() >= (tries < servers_.size() ? deadline : give_up)) return said.value_or(status);
  }
}

void Transport::Sign(grpc::ClientContext& context) const {
  if (!options_.api_key.empty()) context.AddMetadata("authorization", "Bearer " + options_.api_key);
  if (token_.version() > 0) context.AddMetadata(kTokenHeader, token_.text());
}

// A call that failed may have changed some shards, so its token is kept too.
absl::Status Transport::Conclude(const grpc::ClientContext& context, absl::Status status, size_t server) const {
  const auto [first, last] = context.GetServerTrailingMetadata().equal_range(kTokenHeader);
  for (auto one = first; one != last; ++one) status.Update(token_.Add({one->second.data(), one->second.size()}));
  return Explain(status, server);
}

absl::Status Transport::Explain(const absl::Status& status, size_t server) const {
  if (absl::IsDeadlineExceeded(status)) {
    return absl::DeadlineExceededError(
        absl::StrCat("no answer from ", servers_.address(server), " within ", absl::FormatDuration(options_.timeout)));
  }
  if (!absl::IsUnavailable(status) || servers_.channel(server)->GetState(false) == GRPC_CHANNEL_READY) return status;
  // gRPC's text is a chain of causes that ends with the one worth reading.
  const size_t last = status.message().rfind(": ");
  const absl::string_view cause = status.message().substr(last == absl::string_view::npos ? 0 : last + 2);
  // A handshake that fails shows only as a connection that closed.
  const bool is_plain = absl::StrContains(cause, "refused") || absl::StrContains(cause, "keepalive") ||
                        absl::StrContains(status.message(), "DNS");
  const char* const hint = is_plain       ? ""
                           : options_.tls ? "; check that it serves TLS, and the certificates on both sides"
                                          : "; check whether it needs TLS";
  return absl::UnavailableError(absl::StrCat(kUnreachable, options_.address, ": ", cause, hint));
}

}  // namespace knn::client
