#include "core/features/lsh_spec.h"

#include <algorithm>

#include "core/data/status.h"
#include "core/metric/metric.h"
#include "knn/v1/limits.h"

namespace knn {

absl::Status ResolveLsh(v1::CollectionSpec& spec) {
  v1::Index::Lsh& lsh = *spec.mutable_index()->mutable_lsh();
  KNN_RETURN_IF_ERROR(CheckCount("hashes", lsh.hashes(), limits::kLshHashes));
  KNN_RETURN_IF_ERROR(CheckCount("tables", lsh.tables(), limits::kLshTables));
  KNN_RETURN_IF_ERROR(CheckCount("probes", lsh.probes(), limits::kLshProbes));
  const std::string metric = NameOf(spec.metric().kind_case());
  if (lsh.probes() > 1 && !HashesHaveNeighbors(spec)) {
    return Invalid("probes is {}, but {}s under {} have one bucket in each table; use more tables", lsh.probes(),
                   NounFor(spec.features_case()), metric);
  }
  if (lsh.has_width() && (spec.metric().has_cosine() || IsCount(TraitsOf(spec.metric()).ruler.norm))) {
    return Invalid("the hashes for {} have no width", metric);
  }
  if (lsh.has_width() && !(lsh.width() >= 1 / limits::kMagnitude && lsh.width() <= limits::kMagnitude)) {
    return Invalid("width is {}; expected a number from {} to {}", lsh.width(), 1 / limits::kMagnitude,
                   limits::kMagnitude);
  }
  KNN_RETURN_IF_ERROR(ResolveRecall(lsh, "probes", lsh.probes()));
  size_t categories = 0;
  for (const v1::Column& column : spec.table().columns()) {
    if (column.type() == v1::COLUMN_TYPE_NOMINAL)
      categories = std::min(categories + limits::kCategories, limits::kTotalCategories);
  }
  return CheckLshMemory(lsh.hashes(), lsh.tables(), 0,
                        spec.vector().dimensions() + spec.table().columns_size() + categories);
}

absl::Status CheckLshMemory(size_t hashes, size_t tables, size_t points, size_t axes) {
  tables = std::max<size_t>(tables, 1);
  KNN_RETURN_IF_ERROR(CheckCount("the hash functions' memory (4 bytes times hashes, tables and dimensions)",
                                 4 * std::max<size_t>(hashes, 1) * tables * axes, limits::kLshFunctionBytes));
  return CheckCount("the hash tables' memory (8 bytes times tables and points)", 8 * tables * points,
                    limits::kLshBytes);
}

absl::Status CheckIndexSize(const v1::Index& index, size_t points) {
  return index.has_lsh() ? CheckLshMemory(index.lsh().hashes(), index.lsh().tables(), points, 0) : absl::OkStatus();
}

}  // namespace knn
