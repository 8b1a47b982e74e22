#include "client/cli/spec/index_flags.h"

#include <initializer_list>
#include <utility>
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

// Fails if one of the flags is given, as they are for other indexes.
void Refuse(std::initializer_list<std::pair<const char*, const std::string&>> flags, const char* indexes) {
  for (const auto& [flag, value] : flags) {
    if (!value.empty()) Fail(flag, " goes only with --index ", indexes);
  }
}

void ApplyLsh(const IndexFlags& flags, v1::Index::Lsh* lsh) {
  if (!flags.recall.empty()) {
    if (!flags.probes.empty()) Fail("give either --recall or --probes");
    lsh->set_recall(ParseRecallTarget(flags.recall));
    lsh->clear_probes();
  }
  if (!flags.probes.empty()) {
    lsh->set_probes(ParseCount("--probes", flags.probes, limits::kLshProbes));
    lsh->clear_recall();
  }
  if (!flags.hashes.empty()) lsh->set_hashes(ParseCount("--hashes", flags.hashes, limits::kLshHashes));
  if (!flags.tables.empty()) lsh->set_tables(ParseCount("--tables", flags.tables, limits::kLshTables));
  if (!flags.width.empty()) lsh->set_width(ParseWidth(flags.width));
  if (!flags.seed.empty()) lsh->set_seed(ParseSeed(flags.seed));
}

void ApplyGraph(const IndexFlags& flags, v1::Index::Graph* graph) {
  if (!flags.recall.empty()) {
    if (!flags.search_width.empty()) Fail("give either --recall or --search-width");
    graph->set_recall(ParseRecallTarget(flags.recall));
    graph->clear_search_width();
  }
  if (!flags.search_width.empty()) {
    graph->set_search_width(ParseCount("--search-width", flags.search_width, limits::kGraphSearchWidth));
    graph->clear_recall();
  }
  if (!flags.degree.empty()) graph->set_degree(ParseCount("--degree", flags.degree, limits::kGraphDegree));
  if (!flags.build_width.empty())
    graph->set_build_width(ParseCount("--build-width", flags.build_width, limits::kGraphBuildWidth));
}

}  // namespace

void ApplyIndex(const IndexFlags& flags, v1::Index* index) {
  if (!flags.name.empty()) {
    v1::Index named;
    ParseChoice("--index", flags.name, &named);
    if (named.kind_case() != index->kind_case()) *index = named;
  }
  if (!index->has_lsh() && !index->has_graph()) Refuse({{"--recall", flags.recall}}, "lsh or graph");
  if (index->has_lsh()) {
    ApplyLsh(flags, index->mutable_lsh());
  } else {
    Refuse({{"--probes", flags.probes},
            {"--hashes", flags.hashes},
            {"--tables", flags.tables},
            {"--width", flags.width},
            {"--seed", flags.seed}},
           "lsh");
  }
  if (index->has_graph()) {
    ApplyGraph(flags, index->mutable_graph());
  } else {
    Refuse({{"--degree", flags.degree}, {"--build-width", flags.build_width}, {"--search-width", flags.search_width}},
           "graph");
  }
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
  add("recall", index.graph().recall());
  add("degree", index.graph().degree());
  add("build width", index.graph().build_width());
  add("search width", index.graph().search_width());
  return settings.empty() ? ChoiceName(index) : Cat(ChoiceName(index), " with ", List(settings));
}

}  // namespace knn::cli
