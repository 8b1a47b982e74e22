#include "client/cli/spec/flag_values.h"

#include <limits>

#include "client/cli/files/csv_splitter.h"
#include "client/cli/spec/choices.h"
#include "client/cli/text/message.h"
#include "knn/v1/limits.h"

namespace knn::cli {

size_t ParseCount(std::string_view flag, std::string_view text, size_t most) {
  const int64_t count = ParseInteger(text).value_or(0);
  if (count < 1 || std::cmp_greater(count, most)) {
    Fail(flag, " is ", Quoted(text), ", but must be a whole number from 1 to ", most);
  }
  return count;
}

std::pair<std::string, double> ParseNamedWeight(std::string_view flag, std::string_view text) {
  const size_t equals = text.rfind('=');
  const double weight = equals == std::string_view::npos ? -1 : ParseNumber(text.substr(equals + 1)).value_or(-1);
  if (weight < 0 || weight > limits::kMagnitude) {
    Fail(flag, " is ", Quoted(text), ", but must be NAME=W, with W from 0 to ", limits::kMagnitude);
  }
  return {std::string(text.substr(0, equals)), weight};
}

v1::Column ParseOrdinal(std::string_view text) {
  const size_t equals = text.find('=');
  if (equals == std::string_view::npos) Fail("--ordinal is ", Quoted(text), ", but must be COL=LOWEST,...,HIGHEST");
  v1::Column column;
  column.set_name(std::string(text.substr(0, equals)));
  column.set_type(v1::COLUMN_TYPE_ORDINAL);
  for (std::string& level : SplitList("--ordinal", text.substr(equals + 1))) column.add_levels(std::move(level));
  return column;
}

v1::Attribute ParseAttribute(std::string_view flag, std::string_view text, v1::AttributeType type) {
  const bool any = type == v1::ATTRIBUTE_TYPE_UNSPECIFIED;
  const bool numeric = type == v1::ATTRIBUTE_TYPE_INTEGER || type == v1::ATTRIBUTE_TYPE_NUMBER;
  v1::Attribute value;
  // A stored float64 was rounded as it was read, so a value for one is rounded alike.
  if (const auto integer = ParseInteger(text); integer && (any || type == v1::ATTRIBUTE_TYPE_INTEGER)) {
    value.set_integer(*integer);
  } else if (const auto number = ParseNumber(text); number && (any || numeric)) {
    value.set_number(*number);
  } else if (const auto boolean = ParseBoolean(text); boolean && (any || type == v1::ATTRIBUTE_TYPE_BOOLEAN)) {
    value.set_boolean(*boolean);
  } else if (any || type == v1::ATTRIBUTE_TYPE_TEXT) {
    value.set_text(std::string(text));
  } else {
    Fail(flag, ": ", Quoted(text), " is not ", numeric ? "a number" : "true or false");
  }
  return value;
}

uint64_t ParseSeed(const std::string& text) {
  const std::optional<uint64_t> seed = text.empty() ? 0 : ParseUnsigned(text);
  if (!seed) {
    Fail("--seed is ", Quoted(text), ", but must be a whole number from 0 to ", std::numeric_limits<uint64_t>::max());
  }
  return *seed;
}

uint32_t ParseK(const VoteFlags& flags) { return flags.k.empty() ? 0 : ParseCount("--k", flags.k, limits::kMaxK); }

void ParseWeighting(const VoteFlags& flags, v1::Weighting* weighting) {
  if (!flags.weights.empty()) ParseChoice("--weights", flags.weights, weighting);
  if (flags.sigma.empty()) return;
  if (!flags.weights.empty() && !weighting->has_gaussian()) Fail("--sigma goes only with --weights gaussian");
  const double sigma = ParseNumber(flags.sigma).value_or(0);
  if (sigma <= 0) Fail("--sigma is ", Quoted(flags.sigma), ", but must be a number above 0");
  weighting->mutable_gaussian()->set_sigma(sigma);
}

}  // namespace knn::cli
