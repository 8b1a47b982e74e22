#include "client/cpp/transport.h"

#include <google/protobuf/message.h>
#include <grpcpp/create_channel.h>
#include <grpcpp/generic/generic_stub.h>
#include <grpcpp/impl/codegen/proto_utils.h>
#include <grpcpp/security/credentials.h>

#include <algorithm>
#include <optional>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "client/cpp/utf8.h"

namespace knn::client {
namespace {

using google::protobuf::Message;
using Stub = grpc::TemplatedGenericStub<Message, Message>;

constexpr absl::Duration kFirstPause = absl::Milliseconds(20);
constexpr absl::Duration kLongestPause = absl::Milliseconds(250);

std::shared_ptr<grpc::Channel> Connect(const Options& options) {
  grpc::ChannelArguments arguments;
  arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  arguments.SetInt(GRPC_ARG_ENABLE_CHANNELZ, 0);
  arguments.SetInt(GRPC_ARG_ENABLE_RETRIES, 0);
  // A new client must not inherit the back-off of an older one.
  arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
  arguments.SetInt(GRPC_ARG_INITIAL_RECONNECT_BACKOFF_MS, 100);
  arguments.SetInt(GRPC_ARG_MAX_RECONNECT_BACKOFF_MS, 250);
  // Despite its name, this is how long one attempt to connect may take.
  arguments.SetInt(GRPC_ARG_MIN_RECONNECT_BACKOFF_MS, 5000);
  // The size of a reply depends on ids and labels that the client has not seen yet.
  arguments.SetMaxReceiveMessageSize(-1);
  const std::optional<Tls>& tls = options.tls;
  return grpc::CreateCustomChannel(
      options.address,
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

void Sign(const Options& options, grpc::ClientContext& context) {
  if (!options.api_key.empty()) context.AddMetadata("authorization", "Bearer " + options.api_key);
}

std::string Path(std::string_view method) { return std::string("/knn.v1.").append(method); }

absl::Status FromGrpc(const grpc::Status& status) {
  return {static_cast<absl::StatusCode>(status.error_code()), status.error_message()};
}

// Runs the operations of one call, one at a time, on the calling thread.
class Operations {
 public:
  Operations() = default;
  Operations(const Operations&) = delete;
  Operations& operator=(const Operations&) = delete;
  ~Operations() {
    queue_.Shutdown();
    Await();
  }

  grpc::CompletionQueue* queue() { return &queue_; }

  // Whether the pending operation succeeded.
  bool Await() {
    void* tag = nullptr;
    bool ok = false;
    return queue_.Next(&tag, &ok) && ok;
  }

  // The same, or nothing if it is still pending at the deadline.
  std::optional<bool> AwaitUntil(absl::Time deadline) {
    void* tag = nullptr;
    bool ok = false;
    if (queue_.AsyncNext(&tag, &ok, absl::ToChronoTime(deadline)) == grpc::CompletionQueue::TIMEOUT) return {};
    return ok;
  }

 private:
  grpc::CompletionQueue queue_;
};

absl::Status Attempt(Stub stub, const Options& options, const std::string& path, const Message& request,
                     absl::Time deadline, Message* reply) {
  Operations operations;
  grpc::ClientContext context;
  Sign(options, context);
  context.set_deadline(absl::ToChronoTime(deadline));
  grpc::Status status;
  const auto call = stub.PrepareUnaryCall(&context, path, request, operations.queue());
  call->StartCall();
  call->Finish(reply, &status, &status);
  operations.Await();
  return FromGrpc(status);
}

}  // namespace

class Transport::Stream final : public Duplex {
 public:
  Stream(const Transport& transport, std::string_view method)
      : transport_(transport), path_(Path(method)), status_(transport.usable_) {}

  // A half-close lets the server record the stream as a success.
  ~Stream() override {
    if (call_ == nullptr || finished_) return;
    deadline_ = absl::Now() + absl::Seconds(1);
    EndWrites();
    Finish().IgnoreError();
  }

  absl::Status Exchange(const Message& request, Message* reply) override {
    if (!status_.ok()) return status_;
    if (absl::Status text = CheckUtf8(request); !text.ok()) return text;
    Renew();
    if (Start() && Write(request) && Read(reply)) return absl::OkStatus();
    return status_ = FinishUnanswered();
  }

  absl::Status Download(const Message& request, Message* reply, absl::FunctionRef<absl::Status()> take) {
    if (absl::Status ready = Prepare(request); !ready.ok()) return ready;
    if (!Start() || !Write(request) || !EndWrites()) return FinishUnanswered();
    for (; Read(reply); Renew()) {
      if (absl::Status taken = take(); !taken.ok()) return Abandon(std::move(taken));
    }
    return transport_.Explain(Finish());
  }

  absl::Status Upload(const Message& request, absl::FunctionRef<absl::StatusOr<bool>()> next, Message* reply) {
    if (absl::Status ready = Prepare(request); !ready.ok()) return ready;
    for (bool open = Start(); open; open = Write(request)) {
      const absl::StatusOr<bool> more = next();
      Renew();
      if (!more.ok()) return Abandon(more.status());
      if (!*more) return EndWrites() && Read(reply) ? transport_.Explain(Finish()) : FinishUnanswered();
    }
    return FinishUnanswered();
  }

 private:
  void Renew() { deadline_ = absl::Now() + transport_.options_.timeout; }

  // A transfer cannot be repeated, so it waits for a server that is down before it starts.
  absl::Status Prepare(const Message& request) {
    if (!status_.ok()) return status_;
    if (absl::Status text = CheckUtf8(request); !text.ok()) return text;
    const Options& options = transport_.options_;
    transport_.channel_->WaitForConnected(
        absl::ToChronoTime(absl::Now() + std::min(options.retry_for, options.timeout)));
    Renew();
    return absl::OkStatus();
  }

  bool Start() {
    if (call_ != nullptr) return true;
    Sign(transport_.options_, context_);
    call_ = Stub(transport_.channel_).PrepareCall(&context_, path_, operations_.queue());
    call_->StartCall(this);
    return Await();
  }

  bool Write(const Message& request) {
    call_->Write(request, this);
    return Await();
  }

  bool EndWrites() {
    call_->WritesDone(this);
    return Await();
  }

  bool Read(Message* reply) {
    call_->Read(reply, this);
    return Await();
  }

  absl::Status Finish() {
    grpc::Status status;
    call_->Finish(&status, this);
    Await();
    finished_ = true;
    return timed_out_ ? absl::DeadlineExceededError("") : FromGrpc(status);
  }

  absl::Status FinishUnanswered() {
    const absl::Status status = transport_.Explain(Finish());
    return status.ok() ? absl::InternalError("the server ended the stream without answering a request") : status;
  }

  absl::Status Abandon(absl::Status reason) {
    context_.TryCancel();
    Finish().IgnoreError();
    return reason;
  }

  // A gRPC deadline would bound the stream's whole life, so each exchange keeps its own and cancels.
  bool Await() {
    if (const std::optional<bool> ok = operations_.AwaitUntil(deadline_)) return *ok;
    timed_out_ = true;
    context_.TryCancel();
    operations_.Await();
    return false;
  }

  const Transport& transport_;
  std::string path_;
  Operations operations_;
  grpc::ClientContext context_;
  std::unique_ptr<grpc::ClientAsyncReaderWriter<Message, Message>> call_;
  absl::Time deadline_;
  bool timed_out_ = false;
  bool finished_ = false;
  absl::Status status_;
};

Transport::Transport(Options options)
    : options_(std::move(options)),
      usable_(CheckOptions(options_)),
      channel_(usable_.ok() ? Connect(options_) : nullptr) {}

absl::Status Transport::Call(std::string_view method, const Message& request, Message* reply) const {
  if (!usable_.ok()) return usable_;
  if (absl::Status text = CheckUtf8(request); !text.ok()) return text;
  const std::string path = Path(method);
  const absl::Time deadline = absl::Now() + options_.timeout;
  absl::Status status = Attempt(Stub(channel_), options_, path, request, deadline, reply);
  const absl::Time give_up = std::min(deadline, absl::Now() + options_.retry_for);
  for (absl::Duration pause = kFirstPause; absl::IsUnavailable(status); pause = std::min(2 * pause, kLongestPause)) {
    const absl::Time next = std::min(give_up, absl::Now() + pause);
    // gRPC reconnects only while some thread polls, which a plain sleep would not do.
    channel_->WaitForConnected(absl::ToChronoTime(next));
    absl::SleepFor(next - absl::Now());
    if (next == give_up) break;
    status = Attempt(Stub(channel_), options_, path, request, deadline, reply);
  }
  return Explain(status);
}

absl::Status Transport::Download(std::string_view method, const Message& request, Message* reply,
                                 absl::FunctionRef<absl::Status()> take) const {
  return Stream(*this, method).Download(request, reply, take);
}

absl::Status Transport::Upload(std::string_view method, const Message& request,
                               absl::FunctionRef<absl::StatusOr<bool>()> next, Message* reply) const {
  return Stream(*this, method).Upload(request, next, reply);
}

std::unique_ptr<Duplex> Transport::Open(std::string_view method) const {
  return std::make_unique<Stream>(*this, method);
}

absl::Status Transport::Explain(const absl::Status& status) const {
  if (absl::IsDeadlineExceeded(status)) {
    return absl::DeadlineExceededError(
        absl::StrCat("no answer from ", options_.address, " within ", absl::FormatDuration(options_.timeout)));
  }
  if (!absl::IsUnavailable(status) || channel_->GetState(false) == GRPC_CHANNEL_READY) return status;
  // gRPC's text is a chain of causes that ends with the one worth reading.
  const size_t last = status.message().rfind(": ");
  const absl::string_view cause = status.message().substr(last == absl::string_view::npos ? 0 : last + 2);
  // A handshake that fails shows only as a connection that closed.
  const char* const hint = absl::StrContains(cause, "refused") || absl::StrContains(status.message(), "DNS") ? ""
                           : options_.tls ? "; check that it serves TLS, and the certificates on both sides"
                                          : "; check whether it needs TLS";
  return absl::UnavailableError(absl::StrCat("cannot reach knnd at ", options_.address, ": ", cause, hint));
}

}  // namespace knn::client
