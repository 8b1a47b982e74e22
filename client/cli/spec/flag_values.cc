#include "client/cli/spec/flag_values.h"

#include "client/cli/files/csv_reader.h"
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
