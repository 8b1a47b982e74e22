#include "core/search/checks.h"

#include <cmath>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "core/data/status.h"
#include "core/features/lsh_spec.h"
#include "knn/v1/limits.h"

namespace knn {
namespace {

size_t CountCategories(const Snapshot& snapshot, size_t slot, bool live_only) {
  absl::flat_hash_set<std::string_view> categories;
  for (const SegmentView& view : snapshot.views()) {
    const CodedColumn& column = view.segment().points().rows.categories[slot];
    std::vector<bool> used(column.dictionary.size(), !live_only);
    for (size_t row = 0; live_only && row < column.codes.size(); ++row) {
      if (column.has(row) && view.live().contains(row)) used[column.codes[row]] = true;
    }
    for (size_t code = 0; code < used.size(); ++code) {
      if (used[code]) categories.insert(column.dictionary[code]);
    }
  }
  return categories.size();
}

absl::Status CheckCategoryCounts(const Schema& schema, absl::FunctionRef<size_t(size_t slot)> count_of) {
  size_t total = 0;
  for (size_t slot = 0; slot < schema.nominal_features().size(); ++slot) {
    const size_t count = count_of(slot);
    total += count;
    if (count > limits::kCategories) {
      return Invalid("column {} would have {} categories; the limit is {}",
                     Quote(schema.column(schema.nominal_features()[slot]).name()), count, limits::kCategories);
    }
  }
  if (schema.spec().metric().has_mahalanobis()) {
    // Each nominal column may have one more category, for missing.
    return CheckCount("under mahalanobis, columns plus categories", schema.feature_count() + total,
                      limits::kWhitenedDimensions);
  }
  return CheckCount("the number of categories over all columns", total, limits::kTotalCategories);
}

absl::Status CheckCategories(const Snapshot& snapshot, const Schema& schema, bool live_only) {
  return CheckCategoryCounts(schema, [&](size_t slot) { return CountCategories(snapshot, slot, live_only); });
}

}  // namespace

absl::Status CheckCategories(const Schema& schema, const Rows& rows) {
  return CheckCategoryCounts(schema, [&](size_t slot) { return rows.categories[slot].dictionary.size(); });
}

absl::Status CheckLimits(const Snapshot& snapshot, const Schema& schema) {
  KNN_RETURN_IF_ERROR(CheckIndexSize(schema.spec().index(), snapshot.count()));
  // Reading the dictionaries is quick, and nearly always enough.
  if (CheckCategories(snapshot, schema, /*live_only=*/false).ok()) return absl::OkStatus();
  return CheckCategories(snapshot, schema, /*live_only=*/true);
}

absl::Status CheckValues(const Points& points, const Schema& schema, const RowMask* mask) {
  for (size_t row = 0; schema.is_table() && row < points.size(); ++row) {
    if (mask != nullptr && !mask->contains(row)) continue;
    for (size_t slot = 0; const double number : points.rows.numbers_of(row)) {
      const uint32_t feature = schema.number_features()[slot++];
      if (std::isnan(number)) continue;
      if (const absl::Status status = schema.CheckValue(feature, number); !status.ok()) {
        return At(fmt::format("point {}, column {}", Quote(points.ids[row]), Quote(schema.column(feature).name())),
                  status);
      }
    }
  }
  return absl::OkStatus();
}

absl::Status CheckSuits(const Snapshot& snapshot, const Schema& schema) {
  for (const SegmentView& view : snapshot.views()) {
    KNN_RETURN_IF_ERROR(CheckValues(view.segment().points(), schema, &view.live()));
  }
  return CheckLimits(snapshot, schema);
}

}  // namespace knn
