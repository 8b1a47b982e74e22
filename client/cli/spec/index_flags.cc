#include "client/cli/spec/index_flags.h"

#include <limits>
#include <vector>

#include "client/cli/spec/choices.h"
#include "client/cli/spec/flag_values.h"
#include "client/cli/text/message.h"
#include "client/cli/text/numbers.h"
#include "knn/v1/limits.h"

namespace knn::cli {
namespace {

double ParseRecallTarget(const std::string& text) {
  const double recall = ParseNumber(text).value_or(0);
  if (recall <= 0 || recall >= 1) {
    Fail("--recall is ", Quoted(text), ", but must be above 0 and below 1; for exact answers, use --index auto");
  }
  return recall;
}

double ParseWidth(const std::string& text) {
  const double width = ParseNumber(text).value_or(0);
  if (width < 1 / limits::kMagnitude || width > limits::kMagnitude) {
    Fail("--width is ", Quoted(text), ", but must be a number from ", 1 / limits::kMagnitude, " to ",
         limits::kMagnitude);
  }
  return width;
}

uint64_t ParseSeed(const std::string& text) {
  const std::optional<uint64_t> seed = ParseUnsigned(text);
  if (!seed) {
    Fail("--seed is ", Quoted(text), ", but must be a whole number from 0 to ", std::numeric_limits<uint64_t>::max());
  }
  return *seed;
}

}  // namespace

void ApplyIndex(const IndexFlags& flags, v1::Index* index) {
  if (!flags.name.empty()) {
    v1::Index named;
    ParseChoice("--index", flags.name, &named);
    if (named.kind_case() != index->kind_case()) *index = named;
  }
  const auto is_given = [&](const char* flag, const std::string& value) {
    if (!value.empty() && !index->has_lsh()) Fail(flag, " goes only with --index lsh");
    return !value.empty();
  };
  if (is_given("--recall", flags.recall)) {
    if (!flags.probes.empty()) Fail("give either --recall or --probes");
    index->mutable_lsh()->set_recall(ParseRecallTarget(flags.recall));
    index->mutable_lsh()->clear_probes();
  }
  if (is_given("--probes", flags.probes)) {
    index->mutable_lsh()->set_probes(ParseCount("--probes", flags.probes, limits::kLshProbes));
    index->mutable_lsh()->clear_recall();
  }
  if (is_given("--hashes", flags.hashes)) {
    index->mutable_lsh()->set_hashes(ParseCount("--hashes", flags.hashes, limits::kLshHashes));
  }
  if (is_given("--tables", flags.tables)) {
    index->mutable_lsh()->set_tables(ParseCount("--tables", flags.tables, limits::kLshTables));
  }
  if (is_given("--width", flags.width)) index->mutable_lsh()->set_width(ParseWidth(flags.width));
  if (is_given("--seed", flags.seed)) index->mutable_lsh()->set_seed(ParseSeed(flags.seed));
}

std::string DescribeIndex(const v1::Index& index) {
  const v1::Index::Lsh& lsh = index.lsh();
  std::vector<std::string> settings;
  const auto add = [&](const char* name, auto value) {
    if (value != 0) settings.push_back(Cat(name, " ", value));
  };
  add("recall", lsh.recall());
  add("hashes", lsh.hashes());
  add("tables", lsh.tables());
  add("width", lsh.width());
  add("probes", lsh.probes());
  add("seed", lsh.seed());
  return settings.empty() ? ChoiceName(index) : Cat(ChoiceName(index), " with ", List(settings));
}

}  // namespace knn::cli
