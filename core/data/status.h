// Making and passing on errors.
#pragma once

#include <fmt/core.h>

#include <string>
#include <string_view>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"

#define KNN_RETURN_IF_ERROR(expression)                                              \
  do {                                                                               \
    if (absl::Status knn_status = (expression); !knn_status.ok()) return knn_status; \
  } while (false)

#define KNN_JOIN_TOKENS(a, b) a##b
#define KNN_JOIN(a, b) KNN_JOIN_TOKENS(a, b)
// NOLINTBEGIN(bugprone-macro-parentheses): `target` may be a declaration.
#define KNN_ASSIGN_OR_RETURN(target, expression)                                            \
  auto KNN_JOIN(knn_result, __LINE__) = (expression);                                       \
  if (!KNN_JOIN(knn_result, __LINE__).ok()) return KNN_JOIN(knn_result, __LINE__).status(); \
  target = *std::move(KNN_JOIN(knn_result, __LINE__))
// NOLINTEND(bugprone-macro-parentheses)

namespace knn {

template <typename... Args>
absl::Status Error(absl::StatusCode code, fmt::format_string<Args...> format, Args&&... args) {
  return {code, fmt::format(format, std::forward<Args>(args)...)};
}

template <typename... Args>
absl::Status Invalid(fmt::format_string<Args...> format, Args&&... args) {
  return Error(absl::StatusCode::kInvalidArgument, format, std::forward<Args>(args)...);
}

// The same error with "`place`: " before its message.
absl::Status At(std::string_view place, const absl::Status& error);

// A user's text made fit for a message: in quotes, cut short, and with its control characters escaped.
std::string Quote(std::string_view text);

// Refuses a text of over limits::kTextBytes, and unless `may_be_empty` an empty one. `what` names it in the error.
absl::Status CheckText(std::string_view what, std::string_view text, bool may_be_empty = false);

// Refuses NaN and anything outside [lowest, limits::kMagnitude].
absl::Status CheckNumber(std::string_view what, double value, double lowest);

// Refuses a count above its limit.
absl::Status CheckCount(std::string_view what, size_t count, size_t limit);

}  // namespace knn
