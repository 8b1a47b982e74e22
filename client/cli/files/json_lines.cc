#include "client/cli/files/json_lines.h"

#include "client/cli/text/message.h"

namespace knn::cli {
namespace {

// Deeper than any line of an export. The library prints and copies values by recursion.
constexpr int kDeepest = 16;

}  // namespace

std::optional<Json> JsonLineReader::Next() {
  inner_keys_.clear();
  const auto watch = [&](int depth, Json::parse_event_t event, Json& value) {
    if (depth > kDeepest) Fail(Where(line()), " is nested too deeply");
    if (depth == 2 && event == Json::parse_event_t::key) inner_keys_.push_back(value.get<std::string>());
    return true;
  };
  while (const std::optional<std::string_view> text = NextLine()) {
    if (Trim(*text).empty()) continue;
    Json object = Json::parse(*text, watch, /*allow_exceptions=*/false);
    if (object.is_object()) return object;
    const bool not_finite =
        text->find("NaN") != std::string_view::npos || text->find("Infinity") != std::string_view::npos;
    Fail(Where(line()), " is not a whole JSON object: ", Quoted(Trim(*text)),
         not_finite ? "; JSON has no NaN or Infinity, and a missing value is null" : "");
  }
  return std::nullopt;
}

}  // namespace knn::cli
