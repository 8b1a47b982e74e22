// The calls of Transport that stream.
#include <algorithm>
#include <optional>
#include <utility>

#include "absl/time/clock.h"
#include "client/cpp/internal/operations.h"
#include "client/cpp/transport.h"
#include "client/cpp/utf8.h"
#include "knn/v1/collection_service.pb.h"

namespace knn::client {

using google::protobuf::Message;

// One streaming call to one server.
class Transport::Stream {
 public:
  Stream(const Transport& transport, std::string_view method, size_t server)
      : transport_(transport), path_(Path(method)), server_(server), token_version_(transport.token_.version()) {}
  Stream(const Stream&) = delete;
  Stream& operator=(const Stream&) = delete;

  // A half-close lets the server record the stream as a success.
  ~Stream() {
    if (call_ == nullptr || finished_) return;
    deadline_ = absl::Now() + absl::Seconds(1);
    EndWrites();
    Finish().IgnoreError();
  }

  // A server reads the token only when a stream starts.
  bool Suits(size_t server) const {
    return !finished_ && server == server_ && token_version_ == transport_.token_.version();
  }

  absl::Status Exchange(const Message& request, absl::Time deadline, Message* reply) {
    deadline_ = deadline;
    return Start() && Write(request) && Read(reply) ? absl::OkStatus() : FinishUnanswered();
  }

  absl::Status Download(const Message& request, Message* reply, absl::FunctionRef<absl::Status()> take) {
    Renew();
    if (!Start() || !Write(request) || !EndWrites()) return FinishUnanswered();
    for (; Read(reply); Renew()) {
      if (absl::Status taken = take(); !taken.ok()) return Abandon(std::move(taken));
    }
    return Finish();
  }

  absl::Status Upload(const Message& request, absl::FunctionRef<absl::StatusOr<bool>()> next, Message* reply) {
    Renew();
    for (bool open = Start(); open; open = Write(request)) {
      const absl::StatusOr<bool> more = next();
      Renew();
      if (!more.ok()) return Abandon(more.status());
      if (!*more) return EndWrites() && Read(reply) ? Finish() : FinishUnanswered();
    }
    return FinishUnanswered();
  }

 private:
  void Renew() { deadline_ = absl::Now() + transport_.options_.timeout; }

  bool Start() {
    if (call_ != nullptr) return true;
    transport_.Sign(context_);
    call_ = Stub(transport_.servers_.channel(server_)).PrepareCall(&context_, path_, operations_.queue());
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
    if (timed_out_) return transport_.Explain(absl::DeadlineExceededError(""), server_);
    return transport_.Conclude(context_, FromGrpc(status), server_);
  }

  absl::Status FinishUnanswered() {
    const absl::Status status = Finish();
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
  size_t server_;
  uint64_t token_version_;
  Operations operations_;
  grpc::ClientContext context_;
  std::unique_ptr<grpc::ClientAsyncReaderWriter<Message, Message>> call_;
  absl::Time deadline_;
  bool timed_out_ = false;
  bool finished_ = false;
};

// Opens its stream anew after a write, or to move to another server.
class Transport::Dialogue final : public Duplex {
 public:
  Dialogue(const Transport& transport, std::string_view method)
      : transport_(transport), method_(method), status_(transport.servers_.usable()) {}

  absl::Status Exchange(const Message& request, Message* reply) override {
    if (!status_.ok()) return status_;
    if (absl::Status text = CheckUtf8(request); !text.ok()) return text;
    const auto attempt = [&](size_t server, absl::Time deadline) {
      if (!stream_ || !stream_->Suits(server)) stream_.emplace(transport_, method_, server);
      return stream_->Exchange(request, deadline, reply);
    };
    // gRPC's first try to connect can fail by itself, when several threads start at once.
    const bool retries = transport_.servers_.size() > 1 || !stream_;
    return status_ = retries ? transport_.Retry(attempt) : attempt(0, absl::Now() + transport_.options_.timeout);
  }

 private:
  const Transport& transport_;
  std::string method_;
  std::optional<Stream> stream_;
  absl::Status status_;
};

absl::Status Transport::Download(std::string_view method, const Message& request, Message* reply,
                                 absl::FunctionRef<absl::Status()> take) const {
  if (absl::Status ready = Prepare(request); !ready.ok()) return ready;
  return Stream(*this, method, servers_.current()).Download(request, reply, take);
}

absl::Status Transport::Upload(std::string_view method, const Message& request,
                               absl::FunctionRef<absl::StatusOr<bool>()> next, Message* reply) const {
  if (absl::Status ready = Prepare(request); !ready.ok()) return ready;
  return Stream(*this, method, servers_.current()).Upload(request, next, reply);
}

std::unique_ptr<Duplex> Transport::Open(std::string_view method) const {
  return std::make_unique<Dialogue>(*this, method);
}

absl::Status Transport::Prepare(const Message& request) const {
  if (!servers_.usable().ok()) return servers_.usable();
  if (absl::Status text = CheckUtf8(request); !text.ok()) return text;
  if (servers_.size() == 1) {
    servers_.channel(0)->WaitForConnected(absl::ToChronoTime(absl::Now() + std::min(retry_for_, options_.timeout)));
    return absl::OkStatus();
  }
  v1::ListCollectionsRequest probe;
  probe.set_page_size(1);
  v1::ListCollectionsResponse reply;
  return Call("CollectionService/ListCollections", probe, &reply);
}

}  // namespace knn::client
