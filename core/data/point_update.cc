#include "core/data/point_update.h"

#include "core/data/status.h"
#include "knn/v1/marks.h"

namespace knn {

absl::Status CheckUpdate(const v1::PointUpdate& update) {
  KNN_RETURN_IF_ERROR(CheckText("the id", update.id()));
  if (update.has_label() && update.remove_label()) return Invalid("give either label or remove_label, not both");
  if (!update.targets().empty() && update.remove_targets()) {
    return Invalid("give either targets or remove_targets, not both");
  }
  for (const std::string& name : update.remove_attributes()) {
    if (update.attributes().contains(name)) return Invalid("attribute {} is both set and removed", Quote(name));
  }
  const bool sets =
      update.has_label() || !update.targets().empty() || update.has_weight() || !update.attributes().empty();
  const bool removes = update.remove_label() || update.remove_targets() || !update.remove_attributes().empty();
  return sets || removes ? absl::OkStatus() : Invalid("the update of {} names no change", Quote(update.id()));
}

void ApplyUpdate(const v1::PointUpdate& update, v1::Point& point) {
  if (update.has_label() || update.remove_label()) point.mutable_attributes()->erase(marks::kPredicted);
  if (update.has_label()) point.set_label(update.label());
  if (update.remove_label()) point.clear_label();
  if (!update.targets().empty() || update.remove_targets()) *point.mutable_targets() = update.targets();
  if (update.has_weight()) point.set_weight(update.weight());
  for (const auto& [name, value] : update.attributes()) (*point.mutable_attributes())[name] = value;
  for (const std::string& name : update.remove_attributes()) point.mutable_attributes()->erase(name);
}

}  // namespace knn
