#include "client/cli/commands/learning_reports.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

#include "absl/strings/str_format.h"
#include "client/cli/spec/learning_requests.h"
#include "client/cli/text/message.h"
#include "client/cli/text/output.h"

namespace knn::cli {
namespace {

using Row = std::vector<std::string>;

// A wider matrix would not fit a terminal, so its commonest mistakes are listed instead.
constexpr int kMatrixClasses = 26;
constexpr size_t kListedRows = 20;
constexpr size_t kListedInputs = 3;

std::string Share(double share) { return absl::StrFormat("%.4f", share); }

Row ScoreNames(const v1::Scores& scores) {
  return scores.has_accuracy() ? Row{"accuracy", "balanced-accuracy", "macro-f1"} : Row{"rmse", "mae", "r2"};
}

Row ScoreCells(const v1::Scores& scores) {
  if (scores.has_accuracy())
    return {Share(scores.accuracy()), Share(scores.balanced_accuracy()), Share(scores.macro_f1())};
  return scores.has_rmse() ? Row{Significant(scores.rmse()), Significant(scores.mae()), Share(scores.r2())}
                           : Row(3, "none");
}

Row Joined(Row first, const Row& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

Table Summary(const v1::Evaluation& evaluation) {
  const v1::Scores& scores = evaluation.scores();
  Table table = {{"settings", ModelSentence(evaluation.settings())}};
  if (!evaluation.projection().empty()) table.push_back({"projection", DescribeSteps(evaluation.projection())});
  table.push_back(
      {"scored", Cat(Count(scores.point_count(), "point"), ", ",
                     evaluation.folds().empty() ? "leaving one out" : Cat("in ", evaluation.folds_size(), " folds"))});
  if (scores.abstained_count() > 0) table.push_back({"abstained", Count(scores.abstained_count(), "point")});
  const Row names = ScoreNames(scores);
  const Row cells = ScoreCells(scores);
  for (size_t i = 0; i < names.size(); ++i) table.push_back({names[i], cells[i]});
  Row folds;
  for (const v1::Scores& fold : evaluation.folds()) folds.push_back(ScoreCells(fold)[0]);
  if (!folds.empty()) table.push_back({names[0] + " by fold", List(folds)});
  return table;
}

Table Matrix(const v1::Evaluation& evaluation) {
  Table table = {{"true \\ predicted"}};
  for (const v1::ClassScores& one : evaluation.classes()) {
    table[0].push_back(one.label());
    table.push_back(Joined({one.label()}, Row(evaluation.classes_size(), ".")));
  }
  for (const v1::Confusion& cell : evaluation.confusion())
    table[cell.actual() + 1][cell.predicted() + 1] = Cat(cell.count());
  return table;
}

Table Mistakes(const v1::Evaluation& evaluation) {
  std::vector<v1::Confusion> cells(evaluation.confusion().begin(), evaluation.confusion().end());
  std::erase_if(cells, [](const v1::Confusion& cell) { return cell.actual() == cell.predicted(); });
  std::ranges::stable_sort(cells, std::greater(), &v1::Confusion::count);
  cells.resize(std::min(cells.size(), kListedRows));
  Table table = {{"true", "mistaken for", "points"}};
  for (const v1::Confusion& cell : cells) {
    table.push_back(
        {evaluation.classes(cell.actual()).label(), evaluation.classes(cell.predicted()).label(), Cat(cell.count())});
  }
  return table;
}

// The positions of some numbers, from that of the greatest magnitude down.
std::vector<int> Ranked(const std::vector<double>& values) {
  std::vector<int> order(values.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(), [&](int i) { return std::abs(values[i]); });
  return order;
}

void CutShort(Table& table, const char* what) {
  if (table.size() <= kListedRows + 2) return;
  const size_t more = table.size() - kListedRows - 1;
  table.resize(kListedRows + 1);
  table.push_back({Cat(more, " more ", what)});
}

Table Selection(const v1::ProjectionReport& report) {
  const auto& kept = report.projection().inputs();
  Table table = {{"input", "score", "kept"}};
  for (const int input : Ranked({report.input_scores().begin(), report.input_scores().end()})) {
    table.push_back({report.input_names(input), Significant(report.input_scores(input)),
                     std::binary_search(kept.begin(), kept.end(), input) ? "yes" : "no"});
  }
  CutShort(table, "inputs");
  return table;
}

Table Components(const v1::ProjectionReport& report) {
  const v1::Projection& projection = report.projection();
  const bool has_shares = !report.variance_shares().empty();
  Table table = {has_shares ? Row{"component", "variance", "so far"} : Row{"component"}};
  table[0].emplace_back("largest coefficients");
  double so_far = 0;
  const int count = static_cast<int>(report.component_count());
  for (int component = 0; component < count; ++component) {
    Row& row = table.emplace_back(Row{Cat(component + 1)});
    if (has_shares) {
      so_far += report.variance_shares(component);
      row = Joined(row, {Share(report.variance_shares(component)), Share(so_far)});
    }
    std::vector<double> coefficients(projection.inputs_size());
    for (int i = 0; i < projection.inputs_size(); ++i) coefficients[i] = projection.coefficients(i * count + component);
    Row terms;
    for (const int i : Ranked(coefficients)) {
      if (terms.size() == kListedInputs) break;
      terms.push_back(absl::StrFormat("%+.3g %s", coefficients[i], report.input_names(projection.inputs(i))));
    }
    row.push_back(List(terms));
  }
  CutShort(table, "components");
  return table;
}

}  // namespace

std::string EvaluationReport(const v1::Evaluation& evaluation, const v1::CollectionSpec& spec) {
  if (!evaluation.classes().empty()) {
    Table classes = {{"class", "points", "precision", "recall", "f1"}};
    for (const v1::ClassScores& one : evaluation.classes()) {
      classes.push_back(
          {one.label(), Cat(one.support()), Share(one.precision()), Share(one.recall()), Share(one.f1())});
    }
    return JoinTables({Summary(evaluation), classes,
                       evaluation.classes_size() <= kMatrixClasses ? Matrix(evaluation) : Mistakes(evaluation)});
  }
  Table targets;
  if (evaluation.targets_size() > 1 && evaluation.targets_size() == spec.target_names_size()) {
    targets.push_back(Joined({"target"}, ScoreNames(evaluation.scores())));
    for (int i = 0; i < evaluation.targets_size(); ++i) {
      targets.push_back(Joined({spec.target_names(i)}, ScoreCells(evaluation.targets(i))));
    }
  }
  return JoinTables({Summary(evaluation), targets});
}

std::string TuningReport(const v1::Tuning& tuning) {
  Table table = {Joined({"k", "weights", "metric", "scale"}, ScoreNames(tuning.candidates(0).scores()))};
  for (const v1::Candidate& candidate : tuning.candidates()) {
    table.push_back(Joined(DescribeModel(candidate.settings()), ScoreCells(candidate.scores())));
  }
  return JoinTables({table});
}

std::string ResamplingReport(const v1::Resampling& resampling) {
  Table table = {{"class", "before", "after", "change"}};
  const auto add = [&](const std::string& name, int64_t before, int64_t after) {
    table.push_back({name, Cat(before), Cat(after), Cat(after > before ? "+" : "", after - before)});
  };
  int64_t before = resampling.unlabeled_count();
  int64_t after = before;
  for (const v1::ClassChange& change : resampling.classes()) {
    add(change.label(), change.before(), change.after());
    before += change.before();
    after += change.after();
  }
  if (resampling.unlabeled_count() > 0) add("(no label)", resampling.unlabeled_count(), resampling.unlabeled_count());
  add("(all)", before, after);
  return JoinTables({table});
}

std::string ProjectionTables(const v1::ProjectionReport& report) {
  return JoinTables({report.input_scores().empty() ? Table() : Selection(report),
                     report.projection().coefficients().empty() ? Table() : Components(report)});
}

}  // namespace knn::cli
