#include "core/store/ledger.h"

#include "core/data/status.h"
#include "core/store/keys.h"
#include "core/store/stored_points.h"

namespace knn {
namespace {

int64_t DayOf(Ledger::Time time) { return std::chrono::floor<std::chrono::days>(time).time_since_epoch().count(); }

// Receipts are filed by day, so that old ones go with one range deletion.
std::string ReceiptKey(int64_t day, std::string_view request_id) {
  return fmt::format("{}{:06}/{}", kReceiptPrefix, day, request_id);
}

}  // namespace

Batch Ledger::FirstBatch(const std::string& name, const v1::CollectionSpec& spec) {
  store::v1::Manifest manifest;
  manifest.set_format_version(kFormatVersion);
  manifest.set_name(name);
  *manifest.mutable_spec() = spec;
  Batch batch;
  batch.Put(kManifestKey, manifest.SerializeAsString());
  return batch;
}

absl::Status Ledger::CheckFormat(uint32_t version) {
  if (version == kFormatVersion) return absl::OkStatus();
  return Error(absl::StatusCode::kFailedPrecondition, "it is stored in format version {}, and this knnd reads {}",
               version, kFormatVersion);
}

absl::StatusOr<store::v1::Manifest> Ledger::ReadManifest() {
  store::v1::Manifest manifest;
  KNN_ASSIGN_OR_RETURN(const bool found, Read(kManifestKey, manifest));
  if (!found) return absl::DataLossError("the stored manifest is missing");
  KNN_RETURN_IF_ERROR(CheckFormat(manifest.format_version()));
  return manifest;
}

absl::StatusOr<store::v1::Progress> Ledger::ReadProgress() {
  store::v1::Progress progress;
  KNN_RETURN_IF_ERROR(Read(kProgressKey, progress).status());
  return progress;
}

absl::StatusOr<Ledger::Contents> Ledger::ReadContents(const Schema& schema) {
  Contents contents{.progress = {}, .fit = {}, .points = Points(schema)};
  KNN_ASSIGN_OR_RETURN(contents.progress, ReadProgress());
  KNN_RETURN_IF_ERROR(Read(kFitKey, contents.fit).status());
  if (const size_t fitted = contents.fit.features_size(); fitted != 0 && fitted != schema.feature_count()) {
    return absl::DataLossError("the stored fit is damaged");
  }
  PointDecoder decoder(schema, &contents.points);
  KNN_RETURN_IF_ERROR(database_->Scan(kPointPrefix, [&](std::string_view key, std::string_view value) {
    return decoder.Append(key.substr(kPointPrefix.size()), value);
  }));
  return contents;
}

absl::StatusOr<std::optional<store::v1::Receipt>> Ledger::FindReceipt(const std::string& request_id, Time now) {
  store::v1::Receipt receipt;
  for (const int64_t day : {DayOf(now), DayOf(now) - 1}) {
    KNN_ASSIGN_OR_RETURN(const bool found, Read(ReceiptKey(day, request_id), receipt));
    if (found) return receipt;
  }
  return std::nullopt;
}

absl::StatusOr<Batch> Ledger::ReadReceipts() {
  Batch receipts;
  KNN_RETURN_IF_ERROR(database_->Scan(kReceiptPrefix, [&](std::string_view key, std::string_view value) {
    receipts.Put(key, value);
    return absl::OkStatus();
  }));
  return receipts;
}

absl::Status Ledger::Commit(std::span<const Record> records, const store::v1::Progress& progress, Time now) {
  const int64_t day = DayOf(now);
  Batch batch;
  if (day != swept_day_) {
    batch.DeleteRange(ReceiptKey(0, ""), ReceiptKey(day - 1, ""));
    KNN_ASSIGN_OR_RETURN(const std::optional<std::string> manifest, database_->Get(kManifestKey));
    if (manifest) batch.Put(kSpareManifestKey, *manifest);
  }
  std::string key(kPointPrefix);
  for (const Record& record : records) {
    if (record.change.deletes_all) batch.DeleteRange(kPointPrefix, kPastPoints);
    const TextColumn& ids = record.change.ids();
    for (size_t i = 0; i < ids.size(); ++i) {
      key.resize(kPointPrefix.size());
      key += ids[i];
      if (record.change.upserts) {
        batch.Lend(key, record.encoded_upserts[i]);
      } else {
        batch.Delete(key);
      }
    }
    if (!record.request_id.empty()) batch.Put(ReceiptKey(day, record.request_id), record.receipt.SerializeAsString());
  }
  batch.Put(kProgressKey, progress.SerializeAsString());
  KNN_RETURN_IF_ERROR(database_->Write(batch));
  swept_day_ = day;
  return absl::OkStatus();
}

absl::Status Ledger::AddPoints(const Schema& schema, Points points, const store::v1::Progress& progress) {
  Record record;
  record.encoded_upserts = EncodePoints(schema, points);
  record.change.upserts = std::make_shared<Points>(std::move(points));
  return Commit({&record, 1}, progress, std::chrono::system_clock::now());
}

absl::Status Ledger::SetFit(const v1::Fit& fit) {
  Batch batch;
  batch.Put(kFitKey, fit.SerializeAsString());
  return database_->Write(batch);
}

absl::Status Ledger::SetSpec(const std::string& name, const v1::CollectionSpec& spec, const v1::Fit& fit,
                             const store::v1::Progress& progress) {
  Batch batch = FirstBatch(name, spec);
  batch.Put(kSpareManifestKey, batch.value(0));
  batch.Put(kFitKey, fit.SerializeAsString());
  batch.Put(kProgressKey, progress.SerializeAsString());
  return database_->Write(batch);
}

absl::StatusOr<bool> Ledger::Read(std::string_view key, google::protobuf::MessageLite& message) {
  KNN_ASSIGN_OR_RETURN(const std::optional<std::string> value, database_->Get(key));
  if (value && !message.ParseFromString(*value)) {
    return Error(absl::StatusCode::kDataLoss, "the stored record {} is damaged", Quote(key));
  }
  return value.has_value();
}

}  // namespace knn
