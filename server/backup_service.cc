#include "server/backup_service.h"

#include "core/data/status.h"
#include "knn/v1/backup_service.grpc.pb.h"
#include "knn/v1/limits.h"

namespace knn {
namespace {

using Download = grpc::ServerWriter<v1::BackupCollectionResponse>;
using Seat = SeatTable::Seat;

absl::Status SendBackup(Served& collection, Download& stream, Seat& seat) {
  v1::BackupCollectionResponse message;
  const auto send = [&] {
    return seat.Write(stream, message) ? absl::OkStatus() : absl::CancelledError("the backup was cancelled");
  };
  uint64_t byte_count = 0;
  const auto sink = [&](std::string_view bytes) {
    for (size_t at = 0; at < bytes.size(); at += limits::kBackupPartBytes) {
      message.mutable_data()->assign(bytes.substr(at, limits::kBackupPartBytes));
      KNN_RETURN_IF_ERROR(send());
    }
    byte_count += bytes.size();
    return absl::OkStatus();
  };
  KNN_ASSIGN_OR_RETURN(const uint64_t point_count, collection.Backup(sink));
  message.mutable_summary()->set_point_count(point_count);
  message.mutable_summary()->set_byte_count(byte_count);
  return send();
}

// The messages of a restore, as a name and then bytes.
class Upload {
 public:
  using Stream = grpc::ServerReader<v1::RestoreCollectionRequest>;

  Upload(Stream* stream, Seat* seat, const grpc::ServerContext* context)
      : stream_(*stream), seat_(*seat), context_(*context) {}

  absl::StatusOr<std::string> ReadName() {
    KNN_RETURN_IF_ERROR(Read());
    return name_ = message_.collection();
  }

  // As a ByteSource.
  absl::StatusOr<std::string_view> Next() {
    while (!has_data_ && !message_.last()) {
      KNN_RETURN_IF_ERROR(Read());
      if (!message_.collection().empty() && message_.collection() != name_) {
        return Invalid("a message names {}, but the first named {}", Quote(message_.collection()), Quote(name_));
      }
    }
    if (std::exchange(has_data_, false)) return message_.data();
    if (v1::RestoreCollectionRequest more; seat_.Read(stream_, &more)) return Invalid("a message follows the last");
    return std::string_view();
  }

 private:
  // To gRPC, a client that died and a message that cannot be parsed both look like the end. Hence `last`.
  absl::Status Read() {
    if (!seat_.Read(stream_, &message_)) {
      if (context_.IsCancelled()) return absl::CancelledError("the restore was cancelled");
      return Invalid("the stream ended with no message marked last, or a message could not be parsed");
    }
    has_data_ = !message_.data().empty();
    return absl::OkStatus();
  }

  Stream& stream_;
  Seat& seat_;
  const grpc::ServerContext& context_;
  std::string name_;
  v1::RestoreCollectionRequest message_;
  bool has_data_ = false;  // The message's bytes have yet to be handed out.
};

class Backups final : public v1::BackupService::Service {
 public:
  explicit Backups(Dispatcher dispatcher) : dispatcher_(dispatcher) {}

  grpc::Status BackupCollection(grpc::ServerContext* context, const v1::BackupCollectionRequest* request,
                                Download* stream) override {
    constexpr std::string_view kMethod = "BackupCollection";
    return dispatcher_.Stream(kMethod, context, [&](Seat& seat) {
      return dispatcher_.RunOn(kMethod, context, request->collection(),
                               [&](Served& found, Call&) { return SendBackup(found, *stream, seat); });
    });
  }

  grpc::Status RestoreCollection(grpc::ServerContext* context, Upload::Stream* stream,
                                 v1::RestoreCollectionResponse* response) override {
    constexpr std::string_view kMethod = "RestoreCollection";
    return dispatcher_.Stream(kMethod, context, [&](Seat& seat) {
      std::string name;
      return dispatcher_.Run(kMethod, context, name, [&](Call& call) {
        Upload upload(stream, &seat, context);
        KNN_ASSIGN_OR_RETURN(name, upload.ReadName());
        const auto next = [&] { return upload.Next(); };
        KNN_ASSIGN_OR_RETURN(*response->mutable_collection(), dispatcher_.backend().Restore(name, next, call));
        return absl::OkStatus();
      });
    });
  }

 private:
  Dispatcher dispatcher_;
};

}  // namespace

std::shared_ptr<grpc::Service> MakeBackupService(Dispatcher dispatcher) {
  return std::make_shared<Backups>(dispatcher);
}

}  // namespace knn
