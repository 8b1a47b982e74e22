// search, classify and regress.
#include <cmath>

#include "absl/strings/str_format.h"
#include "client/cli/commands/query_run.h"
#include "client/cli/spec/choices.h"
#include "client/cli/spec/flag_values.h"
#include "client/cli/spec/where.h"
#include "client/cli/text/json.h"
#include "client/cpp/batches.h"

namespace knn::cli {
namespace {

double ParseRecall(const std::string& text) {
  const double recall = ParseNumber(text).value_or(0);
  if (recall <= 0 || recall > 1) Fail("--recall is ", Quoted(text), ", but must be above 0, up to 1 for exact answers");
  return recall;
}

// Adds what limits the points that count, and how many of them must be found.
template <typename Request>
Request Narrowed(Request request, const QueryFlags& flags, const v1::CollectionSpec& spec) {
  if (!flags.where.empty()) *request.mutable_filter() = ParseWhere(flags.where, spec);
  if (!flags.recall.empty()) request.set_recall(ParseRecall(flags.recall));
  if (flags.radius.empty()) return request;
  const std::optional<double> radius = ParseNumber(flags.radius);
  if (!radius || (*radius < 0 && !spec.metric().has_dot())) {
    Fail("--radius is ", Quoted(flags.radius), ", but must be a number from 0 up, or any number under dot");
  }
  request.set_radius(*radius);
  return request;
}

template <typename Request>
Request VotingRequest(const Target& target, const QueryFlags& flags) {
  Request request;
  request.set_collection(target.name);
  request.set_k(ParseK(flags.vote));
  ParseWeighting(flags.vote, request.mutable_weighting());
  request.set_include_neighbors(flags.neighbors);
  return request;
}

v1::ClassifyRequest ClassifyRequest(const Target& target, const QueryFlags& flags, const ClassifyFlags& classify) {
  auto request = VotingRequest<v1::ClassifyRequest>(target, flags);
  if (classify.balanced && !classify.class_weights.empty()) Fail("give either --balanced or --class-weight");
  request.set_balanced(classify.balanced);
  for (const std::string& flag : classify.class_weights) {
    const auto [label, weight] = ParseNamedWeight("--class-weight", flag);
    (*request.mutable_class_weights())[label] = weight;
  }
  if (!classify.tie_break.empty()) {
    request.set_tie_break(
        static_cast<v1::TieBreak>(ParseChoice("--tie-break", classify.tie_break, v1::TieBreak_descriptor())));
  }
  return request;
}

// Writes each query's vote, and scores it.
class VotePrinter {
 public:
  VotePrinter(QueryRun& run, bool probabilities, bool neighbors)
      : run_(run), probabilities_(probabilities), neighbors_(neighbors) {
    std::vector<std::string> header = {"prediction", "probability", "tied"};
    if (probabilities) header.emplace_back("probabilities");
    if (neighbors) header.emplace_back("neighbors");
    run.Header(header);
  }

  void operator()(size_t first_query, const v1::ClassificationBatch& batch) {
    client::NeighborReader voters(batch.neighbors());
    size_t share = 0;
    for (int i = 0; i < batch.counts_size(); share += batch.counts(i++)) {
      const bool voted = batch.counts(i) > 0;
      const std::string_view label = voted ? batch.labels(batch.label_indexes(share)) : std::string_view();
      ResultWriter& out = run_.StartRow(first_query + i);
      voted ? out.Text(label) : out.Nothing();
      voted ? out.Value(batch.probabilities(share)) : out.Nothing();
      out.Boolean(batch.tied(i));
      if (probabilities_) out.Json(ProbabilitiesJson(batch, share, batch.counts(i)));
      if (neighbors_) out.Json(NeighborsJson(voters.Next()));
      out.EndRow();

      if (!voted) abstained_.Add(first_query + i);
      if (batch.tied(i)) tied_.Add(first_query + i);
      const v1::Point& truth = run_.NextTruth();
      scored_ += truth.has_label() ? 1 : 0;
      right_ += truth.has_label() && truth.label() == label ? 1 : 0;
    }
  }

  void Report() const {
    tied_.Report("the vote was tied");
    abstained_.Report("abstained, as there is no neighbour with a label and a weight");
    if (scored_ == 0) return;
    Note(absl::StrFormat("accuracy %.4f (%d of %d)", static_cast<double>(right_) / scored_, right_, scored_));
  }

 private:
  QueryRun& run_;
  bool probabilities_;
  bool neighbors_;
  Occurrences tied_;
  Occurrences abstained_;
  size_t scored_ = 0;
  size_t right_ = 0;
};

// Writes each query's averages, and scores them.
class AveragePrinter {
 public:
  AveragePrinter(QueryRun& run, bool deviation, bool neighbors)
      : run_(run),
        deviation_(deviation),
        neighbors_(neighbors),
        squared_errors_(std::max(1, run.spec().target_names_size())) {
    std::vector<std::string> header;
    for (size_t t = 0; t < squared_errors_.size(); ++t) {
      header.push_back("prediction" + Suffix("_", t));
      if (deviation) header.push_back("deviation" + Suffix("_", t));
    }
    if (neighbors) header.emplace_back("neighbors");
    run.Header(header);
  }

  void operator()(size_t first_query, const v1::RegressionBatch& batch) {
    client::NeighborReader neighbors(batch.neighbors());
    const size_t targets = squared_errors_.size();
    for (int i = 0; i < batch.abstained_size(); ++i) {
      ResultWriter& out = run_.StartRow(first_query + i);
      const auto write = [&](double value) { batch.abstained(i) ? out.Nothing() : out.Value(value); };
      const v1::Point& truth = run_.NextTruth();
      const bool scored = !truth.targets().empty() && !batch.abstained(i);
      for (size_t t = 0; t < targets; ++t) {
        const double value = batch.values(i * targets + t);
        write(value);
        if (deviation_) write(batch.deviations(i * targets + t));
        if (scored) squared_errors_[t] += std::pow(value - truth.targets(t), 2);
      }
      if (neighbors_) out.Json(NeighborsJson(neighbors.Next()));
      out.EndRow();
      if (batch.abstained(i)) abstained_.Add(first_query + i);
      scored_ += scored ? 1 : 0;
    }
  }

  void Report() const {
    abstained_.Report("abstained, as there is no neighbour with targets and a weight");
    for (size_t t = 0; scored_ > 0 && t < squared_errors_.size(); ++t) {
      Note(absl::StrFormat("RMSE%s %.6g (%s)", Suffix(" of ", t), std::sqrt(squared_errors_[t] / scored_),
                           Count(scored_, "query", "queries")));
    }
  }

 private:
  // Targets are named only where there are several.
  std::string Suffix(std::string_view joint, size_t target) const {
    return squared_errors_.size() == 1 ? "" : Cat(joint, run_.spec().target_names(target));
  }

  QueryRun& run_;
  bool deviation_;
  bool neighbors_;
  Occurrences abstained_;
  std::vector<double> squared_errors_;
  size_t scored_ = 0;
};

}  // namespace

void Search(const Target& target, const QueryFlags& flags) {
  v1::SearchRequest request;
  request.set_collection(target.name);
  request.set_k(ParseK(flags.vote));
  QueryRun run(target, flags, Reading::kQueries);
  run.Header({"rank", "id", "distance"});
  const auto print = [&](size_t query, const v1::NeighborBatch& batch) {
    for (client::NeighborReader reader(batch); !reader.done(); ++query) {
      unsigned rank = 0;
      for (const client::Hit& hit : reader.Next()) {
        ResultWriter& out = run.StartRow(query);
        out.Value(++rank);
        out.Text(hit.id);
        out.Value(hit.distance);
        out.EndRow();
      }
    }
  };
  run.Finish(target.client.Search(Narrowed(request, flags, run.spec()), run.Queries(),
                                  run.Replies<v1::SearchResponse>(print)));
  run.ReportTime();
}

void Classify(const Target& target, const QueryFlags& flags, const ClassifyFlags& classify) {
  const v1::ClassifyRequest request = ClassifyRequest(target, flags, classify);
  QueryRun run(target, flags, Reading::kQueriesAndLabels);
  VotePrinter printer(run, classify.probabilities, flags.neighbors);
  run.Finish(target.client.Classify(Narrowed(request, flags, run.spec()), run.Queries(),
                                    run.Replies<v1::ClassifyResponse>(std::ref(printer))));
  printer.Report();
  run.ReportTime();
}

void Regress(const Target& target, const QueryFlags& flags, const RegressFlags& regress) {
  auto request = VotingRequest<v1::RegressRequest>(target, flags);
  if (!regress.average.empty()) {
    request.set_average(static_cast<v1::Average>(ParseChoice("--average", regress.average, v1::Average_descriptor())));
  }
  QueryRun run(target, flags, Reading::kQueriesAndTargets);
  AveragePrinter printer(run, regress.deviation, flags.neighbors);
  run.Finish(target.client.Regress(Narrowed(request, flags, run.spec()), run.Queries(),
                                   run.Replies<v1::RegressResponse>(std::ref(printer))));
  printer.Report();
  run.ReportTime();
}

}  // namespace knn::cli
