#include "core/collection/seed.h"

#include <algorithm>
#include <array>
#include <utility>

#include "core/collection/fit_check.h"
#include "core/data/status.h"
#include "core/features/lsh_spec.h"
#include "core/features/spec.h"

namespace knn {
namespace {

constexpr size_t kBatchBytes = size_t{16} << 20;

}  // namespace

absl::Status ForEachBatch(const Schema& schema, const Points& points, size_t bytes,
                          absl::FunctionRef<absl::Status(Points)> take) {
  const size_t batch = 1 + bytes * points.size() / (points.bytes() + 1);
  for (size_t first = 0; first < points.size(); first += batch) {
    std::vector<RowRef> refs;
    for (uint32_t row = first; row < std::min(first + batch, points.size()); ++row) refs.push_back({0, row});
    KNN_RETURN_IF_ERROR(take(Points::Gather(schema, std::array{&points}, refs)));
  }
  return absl::OkStatus();
}

absl::StatusOr<std::shared_ptr<const Schema>> CheckSeed(Seed& seed) {
  KNN_ASSIGN_OR_RETURN(v1::CollectionSpec spec, ResolveSpec(seed.spec));
  auto schema = std::make_shared<const Schema>(std::move(spec));
  if (seed.fit.ByteSizeLong() > 0) {
    seed.fit.set_version(1);
    seed.fit.set_frozen(true);
  }
  if (const absl::Status status = CheckFit(schema, seed.fit, 1); !status.ok()) {
    return Invalid("the fit is not valid: {}", std::string(status.message()));
  }
  if (seed.points) KNN_RETURN_IF_ERROR(CheckIndexSize(schema->spec().index(), seed.points->size()));
  return schema;
}

absl::StatusOr<State> Plant(const std::string& name, Seed seed, Ledger ledger, Nursery& nursery) {
  KNN_ASSIGN_OR_RETURN(const std::shared_ptr<const Schema> schema, CheckSeed(seed));
  Ledger::Contents contents{
      .progress = {}, .fit = std::move(seed.fit), .points = std::move(seed.points).value_or(Points(*schema))};
  // It all counts as the first write.
  contents.progress.set_sequence(1);
  contents.progress.set_next_id(seed.next_id);
  const Space space(schema, contents.fit);
  Census census(space);
  census.Add(contents.points);
  KNN_RETURN_IF_ERROR(nursery.Admit(census.footprint()));
  KNN_RETURN_IF_ERROR(ledger.SetSpec(name, schema->spec(), contents.fit, contents.progress));
  KNN_RETURN_IF_ERROR(ForEachBatch(*schema, contents.points, kBatchBytes, [&](Points batch) {
    return ledger.AddPoints(*schema, std::move(batch), contents.progress);
  }));
  return nursery.Build(schema, [&] { return std::move(contents); });
}

}  // namespace knn
