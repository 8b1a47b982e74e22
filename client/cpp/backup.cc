// The calls that copy a whole collection out of a server and into one.
#include "absl/strings/str_cat.h"
#include "client/cpp/client.h"
#include "client/cpp/transport.h"
#include "knn/v1/limits.h"

namespace knn::client {

absl::StatusOr<v1::BackupSummary> Client::BackupCollection(const std::string& name, const BackupSink& sink) const {
  v1::BackupCollectionRequest request;
  request.set_collection(name);
  v1::BackupCollectionResponse reply;
  std::optional<v1::BackupSummary> summary;
  uint64_t received = 0;
  absl::Status status = transport_->Download("BackupService/BackupCollection", request, &reply, [&] {
    if (reply.has_summary()) summary = reply.summary();
    received += reply.data().size();
    return reply.data().empty() ? absl::OkStatus() : sink(reply.data());
  });
  if (!status.ok()) return status;
  if (summary && summary->byte_count() == received) return *summary;
  return absl::DataLossError(absl::StrCat("the backup did not arrive whole: it ended after ", received, " bytes"));
}

absl::StatusOr<v1::Collection> Client::RestoreCollection(const std::string& name, const BackupSource& source) const {
  v1::RestoreCollectionRequest request;
  request.set_collection(name);
  v1::RestoreCollectionResponse reply;
  const auto next = [&]() -> absl::StatusOr<bool> {
    if (request.last()) return false;
    std::string& data = *request.mutable_data();
    data.resize(limits::kBackupPartBytes);
    const absl::StatusOr<size_t> size = source(data);
    if (!size.ok()) return size.status();
    data.resize(*size);
    request.set_last(data.empty());
    return true;
  };
  absl::Status status = transport_->Upload("BackupService/RestoreCollection", request, next, &reply);
  if (!status.ok()) return status;
  return std::move(*reply.mutable_collection());
}

}  // namespace knn::client
