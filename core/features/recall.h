#pragma once

#include <string_view>

#include "core/data/status.h"

namespace knn {

inline constexpr double kDefaultRecall = 0.95;

// Checks or fills in the recall of an approximate index's settings. `effort` is the setting that can stand in its
// place, and is 0 if it is not set.
template <typename Settings>
absl::Status ResolveRecall(Settings& settings, std::string_view effort_name, size_t effort) {
  if (effort > 0) {
    return settings.has_recall() ? Invalid("give either recall or {}, as each sets a query's effort", effort_name)
                                 : absl::OkStatus();
  }
  if (!settings.has_recall()) settings.set_recall(kDefaultRecall);
  if (settings.recall() > 0 && settings.recall() < 1) return absl::OkStatus();
  return Invalid("recall is {}; expected a number above 0 and below 1, or an exact index", settings.recall());
}

}  // namespace knn
