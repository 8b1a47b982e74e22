#include <algorithm>
#include <map>
#include <numeric>

#include "absl/strings/str_format.h"
#include "client/cli/pictures/pictures.h"
#include "client/cli/pictures/svg.h"
#include "client/cli/spec/learning_requests.h"
#include "client/cli/text/message.h"

namespace knn::cli {
namespace {

constexpr size_t kMostClasses = 40;
constexpr size_t kLabelCharacters = 24;

// In the order of their labels.
std::vector<uint32_t> LargestClasses(const v1::Evaluation& evaluation) {
  std::vector<uint32_t> classes(evaluation.classes_size());
  std::iota(classes.begin(), classes.end(), 0);
  std::ranges::stable_sort(classes, std::greater(), [&](uint32_t one) { return evaluation.classes(one).support(); });
  classes.resize(std::min(classes.size(), kMostClasses));
  std::ranges::sort(classes);
  return classes;
}

}  // namespace

std::string DrawConfusion(const std::string& name, const v1::Evaluation& evaluation) {
  const std::vector<uint32_t> classes = LargestClasses(evaluation);
  std::map<uint32_t, double> places;
  double label_width = 0;
  double cell = classes.size() <= 6 ? 56 : 28;
  for (const uint32_t one : classes) {
    places.emplace(one, places.size());
    label_width = std::max(label_width, WidthOf(Shown(evaluation.classes(one).label(), kLabelCharacters)));
    cell = std::max(cell, WidthOf(Cat(evaluation.classes(one).support())) + 6);
  }
  const bool slanted = label_width > cell - 2;
  const double side = cell * static_cast<double>(classes.size());
  const Box grid = {label_width + 48, 64, side, side};
  const double below = slanted ? 0.72 * label_width + 16 : 22;
  const std::string title =
      Cat(name, ": confusion matrix",
          std::cmp_less(classes.size(), evaluation.classes_size())
              ? Cat(" of the ", classes.size(), " largest of ", evaluation.classes_size(), " classes")
              : "");
  const std::string caption =
      Cat("Accuracy ", Significant(evaluation.scores().accuracy()), ": ", ModelSentence(evaluation.settings()));
  Svg svg(std::max({grid.right(), WidthOf(caption), 1.25 * WidthOf(title)}) + 24, grid.bottom() + below + 30, title);
  svg.Text(16, 43, caption, {.color = kFaintInk});

  for (const v1::Confusion& entry : evaluation.confusion()) {
    if (!places.contains(entry.actual()) || !places.contains(entry.predicted())) continue;
    const Box box = {grid.x + places[entry.predicted()] * cell, grid.y + places[entry.actual()] * cell, cell, cell};
    // The shade is the share of the true class, and the hue tells right from wrong.
    const double share = static_cast<double>(entry.count()) / evaluation.classes(entry.actual()).support();
    svg.Rect(box, absl::StrFormat(R"(fill="%s" fill-opacity="%.2f")",
                                  ColorOf(entry.actual() == entry.predicted() ? 0 : 4), 0.1 + 0.9 * share));
    svg.Text(box.x + cell / 2, box.y + cell / 2, Cat(entry.count()),
             {.anchor = "middle", .size = 11, .color = share > 0.6 ? "white" : kInk});
  }
  std::string lines;
  for (const auto& [one, place] : places) {
    const std::string label = Shown(evaluation.classes(one).label(), kLabelCharacters);
    const double middle = (place + 0.5) * cell;
    svg.Text(grid.x - 8, grid.y + middle, label, {.anchor = "end"});
    svg.Text(grid.x + middle, grid.bottom() + 12, label,
             {.anchor = slanted ? "end" : "middle", .turn = slanted ? -45.0 : 0});
    absl::StrAppendFormat(&lines, "M%.1f %.1fv%.1fM%.1f %.1fh%.1f", grid.x + place * cell, grid.y, side, grid.x,
                          grid.y + place * cell, side);
  }
  svg.Path(lines, R"(stroke="#e0e0e0")");
  svg.Rect(grid, Cat(R"(fill="none" stroke=")", kFaintInk, "\""));
  svg.Text(grid.x + side / 2, grid.bottom() + below + 12, "predicted", {.anchor = "middle", .color = kFaintInk});
  svg.Text(20, grid.y + side / 2, "true", {.anchor = "middle", .color = kFaintInk, .turn = -90});
  return svg.Finish();
}

}  // namespace knn::cli
