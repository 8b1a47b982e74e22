#include "core/data/schema.h"

#include <cmath>
#include <numeric>
#include <utility>

#include "core/data/status.h"
#include "knn/v1/coordinates.h"
#include "knn/v1/limits.h"

namespace knn {
namespace {

// The first few of `count` names, as errors travel in size-limited headers.
template <typename NameAt>
std::string ListChoices(size_t count, NameAt name_at) {
  std::string list;
  size_t listed = 0;
  for (; listed < count && list.size() < 300; ++listed) list += (listed > 0 ? ", " : "") + Quote(name_at(listed));
  return listed < count ? fmt::format("{} and {} more", list, count - listed) : list;
}

}  // namespace

const char* NounFor(FeatureKind kind) {
  switch (kind) {
    case v1::CollectionSpec::kTable:
      return "table row";
    case v1::CollectionSpec::kBits:
      return "bit vector";
    case v1::CollectionSpec::kText:
      return "string";
    case v1::CollectionSpec::kSparse:
      return "sparse vector";
    case v1::CollectionSpec::kTokens:
      return "token set";
    default:
      return "vector";
  }
}

Schema::Schema(v1::CollectionSpec spec) : spec_(std::move(spec)), number_features_(spec_.vector().dimensions()) {
  std::iota(number_features_.begin(), number_features_.end(), 0);
  for (const v1::Column& column : spec_.table().columns()) {
    const auto feature = static_cast<uint32_t>(slots_.size());
    auto& features = column.type() == v1::COLUMN_TYPE_NOMINAL ? nominal_features_ : number_features_;
    slots_.push_back(features.size());
    features.push_back(feature);
    columns_.emplace(column.name(), feature);
    if (column.name() == spec_.metric().haversine().latitude()) latitude_ = feature;
    Positions& levels = levels_.emplace_back();
    for (const std::string& level : column.levels()) levels.emplace(level, levels.size());
  }
}

double Schema::weight(size_t feature) const {
  if (is_table()) return column(feature).weight();
  return spec_.vector().weights().empty() ? 1 : spec_.vector().weights(feature);
}

absl::Status Schema::CheckValue(size_t feature, double number) const {
  if (spec_.metric().has_jaccard()) {
    return number == 0 || number == 1 ? absl::OkStatus() : Invalid("the value is {}; jaccard takes 0 or 1", number);
  }
  if (!latitude_) return CheckNumber("the value", number, -limits::kMagnitude);
  const Coordinate& coordinate = feature == latitude_ ? kLatitude : kLongitude;
  if (coordinate.Takes(number)) return absl::OkStatus();
  return Invalid("the {} is {}; expected {} to {}{}", coordinate.usual_names.front(), number, coordinate.lowest,
                 coordinate.highest, feature == latitude_ ? ". Are the columns swapped?" : "");
}

absl::StatusOr<uint32_t> Schema::FindColumn(const std::string& name) const {
  if (const auto found = columns_.find(name); found != columns_.end()) return found->second;
  return Invalid("unknown column {}; the columns are {}", Quote(name),
                 ListChoices(feature_count(), [&](size_t i) { return column(i).name(); }));
}

absl::StatusOr<uint32_t> Schema::FindLevel(size_t feature, const std::string& level) const {
  if (const auto found = levels_[feature].find(level); found != levels_[feature].end()) return found->second;
  return Invalid("unknown level {}; the levels are {}", Quote(level),
                 ListChoices(levels_[feature].size(), [&](size_t i) { return column(feature).levels(i); }));
}

}  // namespace knn
