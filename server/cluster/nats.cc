#include "server/cluster/nats.h"

#include <google/protobuf/io/coded_stream.h>
#include <nats/nats.h>

#include <utility>
#include <vector>

#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "core/data/checksum.h"
#include "core/data/status.h"
#include "knn/v1/limits.h"
#include "server/owned.h"

namespace knn::cluster {
namespace {

constexpr size_t kChecksumBytes = 4;
// Room for the headers that NATS adds to a record when it hands it out.
constexpr size_t kHeaderBytes = 1024;
constexpr const char* kHeartbeats = "knn.nodes";

using Message = Owned<natsMsg, natsMsg_Destroy>;
using StreamInfo = Owned<jsStreamInfo, jsStreamInfo_Destroy>;
using Listener = std::function<void(natsMsg*)>;

std::string SubjectOf(const std::string& log) { return "knn.log." + log; }
std::string EchoOf(const std::string& log) { return "knn.committed." + log; }

uint32_t ChecksumOf(const std::string& log, std::string_view body) { return Crc32(body, Crc32(log)); }

std::string_view DataOf(natsMsg* message) {
  return {natsMsg_GetData(message), static_cast<size_t>(natsMsg_GetDataLength(message))};
}

int64_t Milliseconds(Clock::duration wait) { return std::chrono::ceil<std::chrono::milliseconds>(wait).count(); }

jsOptions Waiting(Clock::duration wait) {
  jsOptions options;
  jsOptions_Init(&options);
  options.Wait = Milliseconds(wait);
  return options;
}

// The library's account of this thread's last failure, without the place in its source.
std::string LastError(natsStatus status) {
  natsStatus last = NATS_OK;
  const char* const text = nats_GetLastError(&last);
  const std::string_view said = text != nullptr && last == status ? text : natsStatus_GetText(status);
  return std::string(said.starts_with('(') ? said.substr(said.find("): ") + 3) : said);
}

absl::Status Check(natsStatus status, jsErrCode code = {}) {
  if (status == NATS_OK) return absl::OkStatus();
  if (code == JSStreamNotFoundErr || code == JSNoMessageFoundErr) return absl::NotFoundError(LastError(status));
  if (code == JSStreamWrongLastSequenceErr) return absl::AbortedError("another node changed it first");
  if (code == JSStreamReplicasNotSupportedErr) {
    return absl::FailedPreconditionError("NATS is one server, which cannot keep several copies; pass --log-copies 1");
  }
  if (status == NATS_TIMEOUT || status == NATS_NO_RESPONDERS) {
    return absl::UnavailableError("JetStream does not answer; it may have no quorum");
  }
  return absl::UnavailableError("NATS: " + LastError(status));
}

absl::Status Configure(natsOptions* out, const Options& options, const std::string& key) {
  const std::vector<std::string> urls = absl::StrSplit(options.urls, ',', absl::SkipWhitespace());
  std::vector<const char*> texts;
  texts.reserve(urls.size());
  for (const std::string& url : urls) texts.push_back(url.c_str());
  natsOptions_SetServers(out, texts.data(), static_cast<int>(texts.size()));
  natsOptions_SetToken(out, key.c_str());
  natsOptions_SetName(out, "knnd");
  natsOptions_SetNoEcho(out, true);
  natsOptions_SetSendAsap(out, true);
  natsOptions_UseGlobalMessageDelivery(out, true);
  natsOptions_SetTimeout(out, 1000);
  natsOptions_SetWriteDeadline(out, 3000);
  natsOptions_SetPingInterval(out, 1000);
  natsOptions_SetMaxPingsOut(out, 2);
  natsOptions_SetMaxReconnect(out, -1);
  natsOptions_SetReconnectWait(out, 200);
  // A write that was given up must not go out when the connection comes back.
  natsOptions_SetReconnectBufSize(out, 1);
  natsOptions_SetErrorHandler(out, [](natsConnection*, natsSubscription*, natsStatus, void*) {}, nullptr);
  if (options.tls_ca.empty()) return absl::OkStatus();
  natsOptions_SetSecure(out, true);
  natsStatus status = natsOptions_LoadCATrustedCertificates(out, options.tls_ca.c_str());
  if (status == NATS_OK)
    status = natsOptions_LoadCertificatesChain(out, options.tls_cert.c_str(), options.tls_key.c_str());
  return status == NATS_OK ? absl::OkStatus() : Invalid("the --cluster-tls files: {}", LastError(status));
}

}  // namespace

uint32_t Sealed::checksum() const {
  uint32_t value = 0;
  if (bytes.size() >= kChecksumBytes) {
    google::protobuf::io::CodedInputStream::ReadLittleEndian32FromArray(reinterpret_cast<const uint8_t*>(bytes.data()),
                                                                        &value);
  }
  return value;
}

absl::Status Sealed::Open(const std::string& log, google::protobuf::MessageLite& body) const {
  const std::string_view rest = std::string_view(bytes).substr(std::min(bytes.size(), kChecksumBytes));
  if (checksum() == ChecksumOf(log, rest) && body.ParseFromArray(rest.data(), rest.size())) return absl::OkStatus();
  return Error(absl::StatusCode::kDataLoss, "record {} of the log {} has a bad checksum", position, log);
}

struct Nats::Handles {
  absl::Status CheckConnected() const {
    if (natsConnection_Status(connection.get()) == NATS_CONN_STATUS_CONNECTED) return absl::OkStatus();
    return absl::UnavailableError("no NATS server can be reached");
  }

  absl::StatusOr<Subscription> Subscribe(const std::string& subject, Listener listener) const {
    auto owned = std::make_unique<Listener>(std::move(listener));
    const auto deliver = [](natsConnection*, natsSubscription*, natsMsg* message, void* closure) {
      (*static_cast<Listener*>(closure))(Message(message).get());
    };
    natsSubscription* made = nullptr;
    KNN_RETURN_IF_ERROR(
        Check(natsConnection_Subscribe(&made, connection.get(), subject.c_str(), deliver, owned.get())));
    natsSubscription_SetOnCompleteCB(
        made, [](void* closure) { delete static_cast<Listener*>(closure); }, owned.release());
    return Subscription(made, natsSubscription_Destroy);
  }

  Owned<natsConnection, natsConnection_Destroy> connection;
  Owned<jsCtx, jsCtx_Destroy> streams;
};

absl::StatusOr<std::unique_ptr<Nats>> Nats::Connect(const Options& options, const std::string& key) {
  natsOptions* settings = nullptr;
  KNN_RETURN_IF_ERROR(Check(natsOptions_Create(&settings)));
  const Owned<natsOptions, natsOptions_Destroy> owned_settings(settings);
  KNN_RETURN_IF_ERROR(Configure(settings, options, key));

  natsConnection* connection = nullptr;
  natsStatus status = natsConnection_Connect(&connection, settings);
  if (status == NATS_CONNECTION_AUTH_FAILED) return absl::PermissionDeniedError("NATS refused the --cluster-key");
  if (status == NATS_NO_SERVER || status == NATS_TIMEOUT || status == NATS_IO_ERROR || status == NATS_SYS_ERROR) {
    natsOptions_SetRetryOnFailedConnect(settings, true, [](natsConnection*, void*) {}, nullptr);
    status = natsConnection_Connect(&connection, settings);
  }
  if (status != NATS_OK && status != NATS_NOT_YET_CONNECTED) {
    return Invalid("cannot connect to NATS; check --cluster and the --cluster-tls files: {}", LastError(status));
  }
  auto handles = std::make_unique<Handles>();
  handles->connection.reset(connection);
  jsCtx* streams = nullptr;
  KNN_RETURN_IF_ERROR(Check(natsConnection_JetStream(&streams, connection, nullptr)));
  handles->streams.reset(streams);
  return std::unique_ptr<Nats>(new Nats(std::move(handles), options.log_copies));
}

Nats::Nats(std::unique_ptr<Handles> handles, size_t copies) : handles_(std::move(handles)), copies_(copies) {}

Nats::~Nats() {
  handles_.reset();
  // The library's threads may still be delivering to listeners.
  nats_CloseAndWait(2000);
}

bool Nats::is_connected() const { return handles_->CheckConnected().ok(); }

absl::Status Nats::CreateLog(const std::string& log, bool keeps_only_last, Clock::duration wait) {
  KNN_RETURN_IF_ERROR(handles_->CheckConnected());
  if (const int64_t most = natsConnection_GetMaxPayload(handles_->connection.get());
      std::cmp_less(most, 2 * limits::kRequestBytes)) {
    return Error(absl::StatusCode::kFailedPrecondition,
                 "NATS takes messages of up to {} bytes, too few for a request; set its max_payload to 16MB", most);
  }
  const std::string subject = SubjectOf(log);
  const std::string echo = EchoOf(log);
  const char* subjects = subject.c_str();
  jsRePublish republish{.Source = subjects, .Destination = echo.c_str(), .HeadersOnly = false};
  jsStreamConfig config;
  jsStreamConfig_Init(&config);
  config.Name = log.c_str();
  config.Subjects = &subjects;
  config.SubjectsLen = 1;
  config.Storage = js_FileStorage;
  config.Replicas = static_cast<int64_t>(copies_);
  if (keeps_only_last) config.MaxMsgs = 1;
  config.RePublish = &republish;
  config.AllowDirect = true;
  jsOptions options = Waiting(wait);
  jsErrCode code{};
  const natsStatus status = js_AddStream(nullptr, handles_->streams.get(), &config, &options, &code);
  return code == JSStreamNameExistErr ? absl::OkStatus() : Check(status, code);
}

absl::Status Nats::DeleteLog(const std::string& log, Clock::duration wait) {
  KNN_RETURN_IF_ERROR(handles_->CheckConnected());
  jsOptions options = Waiting(wait);
  jsErrCode code{};
  const natsStatus status = js_DeleteStream(handles_->streams.get(), log.c_str(), &options, &code);
  return code == JSStreamNotFoundErr ? absl::OkStatus() : Check(status, code);
}

absl::StatusOr<uint64_t> Nats::Append(const std::string& log, const google::protobuf::MessageLite& body,
                                      Clock::duration wait, std::optional<uint64_t> after) {
  KNN_RETURN_IF_ERROR(handles_->CheckConnected());
  std::string bytes(kChecksumBytes, '\0');
  body.AppendToString(&bytes);
  google::protobuf::io::CodedOutputStream::WriteLittleEndian32ToArray(
      ChecksumOf(log, std::string_view(bytes).substr(kChecksumBytes)), reinterpret_cast<uint8_t*>(bytes.data()));
  // A leader may have to hand the record out in Base64.
  if (const int64_t most = natsConnection_GetMaxPayload(handles_->connection.get());
      most > 0 && std::cmp_greater(bytes.size() / 3 * 4 + kHeaderBytes, most)) {
    return Invalid("this makes a record of {} bytes, too many for NATS's max_payload of {}; send less at once",
                   bytes.size(), most);
  }
  jsPubOptions options;
  jsPubOptions_Init(&options);
  options.MaxWait = Milliseconds(wait);
  options.ExpectLastSubjectSeq = after.value_or(0);
  options.ExpectNoMessage = after == 0;
  jsPubAck* ack = nullptr;
  jsErrCode code{};
  const natsStatus status = js_Publish(&ack, handles_->streams.get(), SubjectOf(log).c_str(), bytes.data(),
                                       static_cast<int>(bytes.size()), &options, &code);
  KNN_RETURN_IF_ERROR(Check(status, code == JSStreamWrongLastSequenceErr ? code : jsErrCode{}));
  return Owned<jsPubAck, jsPubAck_Destroy>(ack)->Sequence;
}

absl::StatusOr<Sealed> Nats::Read(const std::string& log, uint64_t position, Clock::duration wait) {
  KNN_RETURN_IF_ERROR(handles_->CheckConnected());
  jsOptions options = Waiting(wait / 2);
  jsDirectGetMsgOptions which{.Sequence = position, .NextBySubject = nullptr, .LastBySubject = nullptr};
  natsMsg* message = nullptr;
  // Any copy of the log answers the first, so it may not have the record yet.
  if (js_DirectGetMsg(&message, handles_->streams.get(), log.c_str(), &options, &which) != NATS_OK) {
    jsErrCode code{};
    const natsStatus status = js_GetMsg(&message, handles_->streams.get(), log.c_str(), position, &options, &code);
    KNN_RETURN_IF_ERROR(Check(status, code));
  }
  return Sealed{.position = position, .bytes = std::string(DataOf(Message(message).get()))};
}

absl::StatusOr<LogBounds> Nats::Bounds(const std::string& log, Clock::duration wait) {
  KNN_RETURN_IF_ERROR(handles_->CheckConnected());
  jsOptions options = Waiting(wait);
  jsStreamInfo* answer = nullptr;
  jsErrCode code{};
  const natsStatus status = js_GetStreamInfo(&answer, handles_->streams.get(), log.c_str(), &options, &code);
  KNN_RETURN_IF_ERROR(Check(status, code));
  const StreamInfo info(answer);
  if (const jsClusterInfo* group = info->Cluster; info->Config->Replicas > 1 && (!group || !group->Leader)) {
    return Check(NATS_NO_RESPONDERS);
  }
  const jsStreamState& state = info->State;
  return LogBounds{
      .first = state.Msgs == 0 ? state.LastSeq + 1 : state.FirstSeq, .last = state.LastSeq, .bytes = state.Bytes};
}

absl::Status Nats::Trim(const std::string& log, uint64_t position, Clock::duration wait) {
  // NATS would take 0 to mean everything.
  if (position <= 1) return absl::OkStatus();
  KNN_RETURN_IF_ERROR(handles_->CheckConnected());
  jsOptions options = Waiting(wait);
  options.Stream.Purge.Sequence = position;
  return Check(js_PurgeStream(handles_->streams.get(), log.c_str(), &options, nullptr));
}

absl::Status Nats::Erase(const std::string& log, uint64_t position, Clock::duration wait) {
  KNN_RETURN_IF_ERROR(handles_->CheckConnected());
  jsOptions options = Waiting(wait);
  return Check(js_DeleteMsg(handles_->streams.get(), log.c_str(), position, &options, nullptr));
}

absl::StatusOr<Nats::Subscription> Nats::Watch(const std::string& log, std::function<void(Sealed)> take) {
  return handles_->Subscribe(EchoOf(log), [take = std::move(take)](natsMsg* message) {
    const char* header = nullptr;
    if (uint64_t position = 0;
        natsMsgHeader_Get(message, "Nats-Sequence", &header) == NATS_OK && absl::SimpleAtoi(header, &position)) {
      take({.position = position, .bytes = std::string(DataOf(message))});
    }
  });
}

void Nats::Broadcast(const google::protobuf::MessageLite& message) {
  if (!is_connected()) return;
  const std::string bytes = message.SerializeAsString();
  natsConnection_Publish(handles_->connection.get(), kHeartbeats, bytes.data(), static_cast<int>(bytes.size()));
}

absl::StatusOr<Nats::Subscription> Nats::Listen(std::function<void(std::string_view)> take) {
  return handles_->Subscribe(kHeartbeats, [take = std::move(take)](natsMsg* message) { take(DataOf(message)); });
}

}  // namespace knn::cluster
