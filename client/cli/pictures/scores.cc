#include <algorithm>
#include <cmath>
#include <map>

#include "absl/strings/str_format.h"
#include "client/cli/pictures/pictures.h"
#include "client/cli/pictures/svg.h"
#include "client/cli/spec/choices.h"
#include "client/cli/spec/learning_requests.h"
#include "client/cli/text/message.h"

namespace knn::cli {
namespace {

constexpr Box kPlot = {76, 64, 480, 280};
// From this ratio of the largest k to the smallest, the axis is logarithmic.
constexpr double kWideRange = 30;

}  // namespace

std::string DrawScores(const std::string& name, const v1::Tuning& tuning) {
  const v1::Candidate& best = tuning.candidates(0);
  const std::vector<std::string> best_words = DescribeModel(best.settings());
  // By weighting, in the order of their kinds so that each keeps its colour, and then by k.
  std::map<std::pair<int, std::string>, std::map<uint32_t, double>> lines;
  double low = best.score();
  double high = best.score();
  for (const v1::Candidate& candidate : tuning.candidates()) {
    const std::vector<std::string> words = DescribeModel(candidate.settings());
    if (words[2] != best_words[2] || words[3] != best_words[3]) continue;
    lines[{candidate.settings().weighting().kind_case(), words[1]}][candidate.settings().k()] = candidate.score();
    low = std::min(low, candidate.score());
    high = std::max(high, candidate.score());
  }
  const double margin = high > low ? (high - low) / 12 : std::max(std::abs(high), 1.0) / 100;
  low -= margin;
  high += margin;
  const std::map<uint32_t, double>& ks = lines.begin()->second;
  const bool logarithmic = ks.rbegin()->first >= kWideRange * ks.begin()->first;
  const auto warp = [&](double k) { return logarithmic ? std::log(k) : k; };
  const double range = warp(ks.rbegin()->first) - warp(ks.begin()->first);
  const auto share_of = [&](double k) {
    return range == 0 ? 0.5 : 0.04 + 0.92 * (warp(k) - warp(ks.begin()->first)) / range;
  };
  const auto x_of = [&](double k) { return kPlot.x + share_of(k) * kPlot.width; };
  const auto y_of = [&](double score) { return kPlot.bottom() - (score - low) / (high - low) * kPlot.height; };

  const std::string score = ChoiceName(v1::Score_descriptor(), tuning.score());
  Svg svg(kPlot.right() + 170, kPlot.bottom() + 52, Cat(name, ": ", score, " against k"));
  svg.Text(16, 43, Cat("The ring is the best, ", Significant(best.score()), ": ", ModelSentence(best.settings())),
           {.color = kFaintInk});
  const std::vector<Tick> levels = RoundTicks(low, high);
  for (const Tick& level : levels) {
    svg.Path(absl::StrFormat("M%g %.1fh%g", kPlot.x, kPlot.bottom() - level.share * kPlot.height, kPlot.width),
             "stroke=\"#e6e6e6\"");
  }
  std::vector<Tick> across;
  across.reserve(ks.size());
  for (const auto& [k, value] : ks) across.push_back({share_of(k), Cat(k)});
  svg.Axes(kPlot, across, "k", levels, score);
  for (size_t color = 0; const auto& [weighting, scores] : lines) {
    // Each line is thinner than the last, so that those with equal scores all show.
    const double width = 1.2 + 4.0 * static_cast<double>(lines.size() - 1 - color) / static_cast<double>(lines.size());
    std::string commands;
    for (const auto& [k, value] : scores) {
      absl::StrAppendFormat(&commands, "%s%.1f %.1f", commands.empty() ? "M" : "L", x_of(k), y_of(value));
      svg.Circle(x_of(k), y_of(value), 1.5 + width / 2, Cat("fill=\"", ColorOf(color), "\""));
    }
    svg.Path(commands, Cat(R"(fill="none" stroke-width=")", width, R"(" stroke=")", ColorOf(color), "\""));
    svg.Key(kPlot.right() + 16, kPlot.y + 10 + 20 * static_cast<double>(color), color, Shown(weighting.second, 18));
    ++color;
  }
  svg.Circle(x_of(best.settings().k()), y_of(best.score()), 7,
             Cat(R"(fill="none" stroke-width="1.5" stroke=")", kInk, "\""));
  return svg.Finish();
}

}  // namespace knn::cli
