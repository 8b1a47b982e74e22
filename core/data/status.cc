#include "core/data/status.h"

#include <algorithm>

#include "absl/strings/escaping.h"
#include "core/data/strings.h"
#include "core/data/utf8.h"
#include "knn/v1/limits.h"

namespace knn {

absl::Status At(std::string_view place, const absl::Status& error) {
  return Error(error.code(), "{}: {}", place, std::string(error.message()));
}

std::string Quote(std::string_view text) {
  size_t size = std::min<size_t>(text.size(), 64);
  while (size > 0 && size < text.size() && !StartsCharacter(text[size])) --size;
  const std::string shown(text.substr(0, size));
  return fmt::format("\"{}{}\"", IsUtf8(shown) ? absl::Utf8SafeCEscape(shown) : absl::CEscape(shown),
                     size < text.size() ? "..." : "");
}

absl::Status CheckText(std::string_view what, std::string_view text, bool may_be_empty) {
  if (text.empty() && !may_be_empty) return Invalid("{} is empty", what);
  if (text.size() <= limits::kTextBytes) return absl::OkStatus();
  return Invalid("{} {} has {} bytes; the limit is {}", what, Quote(text), text.size(), limits::kTextBytes);
}

absl::Status CheckNumber(std::string_view what, double value, double lowest) {
  if (value >= lowest && value <= limits::kMagnitude) return absl::OkStatus();
  return Invalid("{} is {}; expected a number from {} to {}", what, value, lowest, limits::kMagnitude);
}

absl::Status CheckCount(std::string_view what, size_t count, size_t limit) {
  return count <= limit ? absl::OkStatus() : Invalid("{} is {}; the limit is {}", what, count, limit);
}

}  // namespace knn
