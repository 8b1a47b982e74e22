#include "client/cli/spec/index_report.h"

#include "absl/strings/str_format.h"
#include "client/cli/spec/choices.h"
#include "client/cli/text/message.h"

namespace knn::cli {
namespace {

constexpr const char* kScanAdvice = "a scan would be faster, and exact: use knn alter with --index auto";

std::string Rounded(double number) { return absl::StrFormat("%.4g", number); }

std::string Chance(double chance) { return absl::StrFormat("%.3f", chance); }

std::string Percent(double share) { return absl::StrFormat("%.3g%%", 100 * share); }

std::string MeasuredRecall(const v1::Collection& collection) {
  const double scanned = collection.lsh().scanned_share();
  if (collection.has_graph() && collection.graph().search_width() == 0)
    return "1, as a scan is less work than a walk at k = 10";
  return Cat(Chance(collection.measured_recall()), " at k = 10, on held-out points",
             scanned < 0.1 ? "" : Cat(", of which ", Percent(scanned), " got a scan"));
}

std::string DescribeChance(const v1::LshReport::Chance& chance, const char* symbol, const char* whose) {
  return Cat(Rounded(chance.distance()), " to ", whose, ": ", symbol, " = ", Chance(chance.collision()),
             ", found with chance ", Chance(chance.found()), " by one probe of each table");
}

void AddGraph(const v1::GraphReport& graph, std::vector<std::vector<std::string>>& rows) {
  rows.push_back({"nodes", Cat(graph.node_count(), ", of which the last build added ", graph.added_count())});
  rows.push_back({"links", Rounded(graph.mean_degree()) + " from an average node"});
  rows.push_back({"walks on", Cat(graph.walks_on(), ", in ", Count(graph.walk_bytes(), "byte"), " for each node")});
  if (graph.search_width() > 0) rows.push_back({"search width", Cat(graph.search_width(), " at k = 10")});
}

std::vector<std::vector<std::string>> DescribeWidths(const v1::GraphReport& graph) {
  std::vector<std::vector<std::string>> rows = {{"search width", "recall", "nodes considered"}};
  for (const v1::GraphReport::Trial& trial : graph.curve()) {
    rows.push_back({Cat(trial.search_width()), Chance(trial.recall()), absl::StrFormat("%.0f", trial.considered())});
  }
  return rows;
}

}  // namespace

std::vector<std::vector<std::string>> DescribeIndexReport(const v1::Collection& collection) {
  std::vector<std::vector<std::string>> rows;
  if (collection.has_measured_recall()) rows.push_back({"measured recall", MeasuredRecall(collection)});
  if (collection.has_graph()) AddGraph(collection.graph(), rows);
  if (!collection.has_lsh()) return rows;
  const v1::LshReport& lsh = collection.lsh();
  if (lsh.scan_is_faster()) rows.push_back({"advice", kScanAdvice});
  rows.push_back({"family", lsh.family()});
  rows.push_back({"hashes", Cat("K = ", lsh.hashes(), " in each key")});
  rows.push_back({"tables", Cat("L = ", lsh.tables(), ", in ", Count(lsh.table_bytes(), "byte"))});
  if (lsh.width() > 0) rows.push_back({"width", Rounded(lsh.width())});
  rows.push_back({"probes", Cat(Rounded(lsh.probes() * lsh.tables()), " buckets by an average query, or ",
                                Rounded(lsh.probes()), " for each table")});
  rows.push_back({"near", DescribeChance(lsh.near(), "p1", "a tenth neighbour")});
  rows.push_back({"far", DescribeChance(lsh.far(), "p2", "any point")});
  rows.push_back({"buckets", absl::StrFormat("%.0f in a table, of %.1f points on average and %d at most",
                                             lsh.bucket_count(), lsh.mean_bucket_size(), lsh.largest_bucket_size())});
  rows.push_back({"considered", Percent(lsh.considered_share()) + " of the points, by an average query"});
  rows.push_back({"scanned", Percent(lsh.scanned_share()) + " of the queries, which the tables could not serve"});
  return rows;
}

std::vector<std::vector<std::string>> DescribeCurve(const v1::Collection& collection) {
  if (collection.has_graph()) return DescribeWidths(collection.graph());
  const v1::LshReport& report = collection.lsh();
  if (report.curve().empty()) return {};
  std::vector<std::vector<std::string>> rows = {{"distance", "p", "1 - (1 - p^K)^L"}};
  for (const v1::LshReport::Chance& chance : report.curve()) {
    rows.push_back({Rounded(chance.distance()), Chance(chance.collision()), Chance(chance.found())});
  }
  return rows;
}

void NoteRecall(const v1::Collection& collection) {
  if (collection.has_measured_recall()) {
    Note(Cat("note: the measured recall is ", MeasuredRecall(collection),
             collection.lsh().scan_is_faster() ? Cat("; ", kScanAdvice) : ""));
  } else if (const v1::Index& index = collection.spec().index();
             (index.has_lsh() || index.has_graph()) && !collection.index_reason().empty()) {
    Note(Cat("note: ", ChoiceName(index), " is not in use, so answers are exact: ", collection.index_reason()));
  }
}

}  // namespace knn::cli
