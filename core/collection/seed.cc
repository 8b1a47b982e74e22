#include "core/collection/seed.h"

#include <algorithm>
#include <array>
#include <chrono>
#include <utility>

#include "core/collection/fit_check.h"
#include "core/data/status.h"
#include "core/features/lsh_spec.h"
#include "core/features/spec.h"
#include "core/store/stored_points.h"

namespace knn {
namespace {

constexpr size_t kBatchBytes = size_t{16} << 20;

absl::Status StorePoints(const Schema& schema, const Ledger::Contents& contents, Ledger& ledger) {
  const Points& points = contents.points;
  const size_t batch = 1 + kBatchBytes * points.size() / (points.bytes() + 1);
  for (size_t first = 0; first < points.size(); first += batch) {
    std::vector<RowRef> refs;
    for (uint32_t row = first; row < std::min(first + batch, points.size()); ++row) refs.push_back({0, row});
    Record record;
    record.change.upserts = std::make_shared<Points>(Points::Gather(schema, std::array{&points}, refs));
    record.encoded_upserts = EncodePoints(schema, *record.change.upserts);
    KNN_RETURN_IF_ERROR(ledger.Commit({&record, 1}, contents.progress, std::chrono::system_clock::now()));
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<State> Plant(const std::string& name, Seed seed, Ledger ledger, Nursery& nursery) {
  KNN_ASSIGN_OR_RETURN(v1::CollectionSpec spec, ResolveSpec(std::move(seed.spec)));
  const auto schema = std::make_shared<const Schema>(std::move(spec));
  Ledger::Contents contents{
      .progress = {}, .fit = std::move(seed.fit), .points = std::move(seed.points).value_or(Points(*schema))};
  // It all counts as the first write.
  contents.progress.set_sequence(1);
  contents.progress.set_next_id(seed.next_id);
  if (contents.fit.ByteSizeLong() > 0) {
    contents.fit.set_version(1);
    contents.fit.set_frozen(true);
  }
  if (const absl::Status status = CheckFit(schema, contents.fit, 1); !status.ok()) {
    return Invalid("the fit is not valid: {}", std::string(status.message()));
  }
  if (const v1::Index& index = schema->spec().index(); index.has_lsh()) {
    KNN_RETURN_IF_ERROR(CheckLshMemory(index.lsh().hashes(), index.lsh().tables(), contents.points.size(), 0));
  }
  const Space space(schema, contents.fit);
  Census census(space);
  census.Add(contents.points);
  KNN_RETURN_IF_ERROR(nursery.Admit(census.footprint()));
  KNN_RETURN_IF_ERROR(ledger.SetSpec(name, schema->spec(), contents.fit, contents.progress));
  KNN_RETURN_IF_ERROR(StorePoints(*schema, contents, ledger));
  return nursery.Build(schema, [&] { return std::move(contents); });
}

}  // namespace knn
