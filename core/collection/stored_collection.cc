#include "core/collection/stored_collection.h"

#include <limits>
#include <utility>

#include "core/collection/fit_check.h"
#include "core/collection/write.h"
#include "core/data/status.h"
#include "core/features/spec.h"
#include "core/search/checks.h"

namespace knn {
namespace {

absl::Status Damaged(std::string_view part, const absl::Status& error) {
  if (error.ok()) return error;
  return Error(absl::StatusCode::kDataLoss, "the stored {} is damaged: {}", part, std::string(error.message()));
}

}  // namespace

absl::StatusOr<StoredCollection> ReadStored(Ledger& ledger) {
  KNN_ASSIGN_OR_RETURN(const store::v1::Manifest manifest, ledger.ReadManifest());
  absl::StatusOr<v1::CollectionSpec> spec = ResolveSpec(manifest.spec());
  KNN_RETURN_IF_ERROR(Damaged("spec", spec.status()));
  auto schema = std::make_shared<const Schema>(*std::move(spec));
  KNN_ASSIGN_OR_RETURN(Ledger::Contents contents, ledger.ReadContents(*schema));
  KNN_RETURN_IF_ERROR(Damaged("progress", CheckCounters(contents.progress, contents.points.size())));
  KNN_RETURN_IF_ERROR(Damaged("table", CheckValues(contents.points, *schema)));
  // A replica's fit is the cluster's, which numbers it and alone can make it again.
  const bool is_replica = contents.progress.has_place();
  const uint64_t latest = is_replica ? contents.fit.version() : contents.progress.sequence();
  if (const absl::Status status = CheckFit(schema, contents.fit, latest); !status.ok()) {
    if (is_replica || contents.fit.frozen() || contents.fit.has_projection()) return Damaged("fit", status);
    contents.fit.Clear();
  }
  return StoredCollection{.schema = std::move(schema), .contents = std::move(contents)};
}

absl::Status CheckCounters(const store::v1::Progress& progress, uint64_t point_count) {
  KNN_RETURN_IF_ERROR(CheckCount("the number of points", point_count, std::numeric_limits<uint32_t>::max()));
  KNN_RETURN_IF_ERROR(CheckCount("the number of writes", progress.sequence(), std::numeric_limits<int64_t>::max()));
  if (progress.sequence() == 0 && point_count > 0) return Invalid("there are points, but no writes");
  return CheckCount("the number of digits of the next id", AssignedId(progress.next_id()).size(), AssignedId(0).size());
}

}  // namespace knn
