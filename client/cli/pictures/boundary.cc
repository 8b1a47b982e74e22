#include <algorithm>
#include <map>

#include "absl/strings/str_format.h"
#include "client/cli/pictures/pictures.h"
#include "client/cli/pictures/svg.h"
#include "client/cli/text/message.h"

namespace knn::cli {
namespace {

constexpr double kSide = 260;
constexpr double kLeft = 64;
constexpr double kGap = 20;
constexpr double kTop = 62;
constexpr double kRowHeight = kSide + 72;
constexpr int kPanelsAcross = 3;
constexpr int kMostKeys = 36;
constexpr size_t kLabelCharacters = 24;

// Each class is one path of its runs of cells, in the grid's own units.
void DrawRegions(const v1::BoundaryMap& map, const v1::BoundaryMap::Panel& panel, const Box& box, Svg& svg) {
  const int side = static_cast<int>(map.resolution());
  std::map<uint32_t, std::string> paths;
  for (int line = 0; line < side; ++line) {
    const auto class_at = [&](int cell) { return panel.classes(line * side + cell); };
    for (int start = 0, end = 0; start < side; start = end) {
      while (end < side && class_at(end) == class_at(start)) ++end;
      absl::StrAppendFormat(&paths[class_at(start)], "M%d %dh%dv1h-%dz", start, side - 1 - line, end - start,
                            end - start);
    }
  }
  paths.erase(map.labels_size());
  for (const auto& [number, commands] : paths) {
    svg.Path(commands, absl::StrFormat(R"svg(fill="%s" fill-opacity="0.25" transform="translate(%g %g) scale(%g)")svg",
                                       ColorOf(number), box.x, box.y, kSide / side));
  }
}

double ShareOf(const v1::BoundaryMap::Axis& axis, int point) {
  return (axis.values(point) - axis.low()) / (axis.high() - axis.low());
}

}  // namespace

std::string DrawBoundary(const std::string& name, const v1::BoundaryMap& map) {
  const int across = std::min(map.panels_size(), kPanelsAcross);
  const int rows = (map.panels_size() + across - 1) / across;
  const double right = kLeft + across * (kSide + kGap);
  const int keys = std::min(map.labels_size(), kMostKeys);
  double key_width = 0;
  for (int i = 0; i < keys; ++i) key_width = std::max(key_width, WidthOf(Shown(map.labels(i), kLabelCharacters)) + 28);
  const int keys_down = static_cast<int>(kSide / 20);
  const int key_columns = (keys + keys_down - 1) / keys_down;
  const std::string title = name + ": decision boundary";
  Svg svg(std::max({right + key_columns * key_width, right + 90, 1.25 * WidthOf(title) + 24}),
          kTop + rows * kRowHeight - 22, title);

  for (int i = 0; i < map.panels_size(); ++i) {
    const int row = i / across;
    const Box box = {kLeft + (i % across) * (kSide + kGap), kTop + row * kRowHeight, kSide, kSide};
    DrawRegions(map, map.panels(i), box, svg);
    const double radius = map.point_classes_size() > 500 ? 1.6 : 2.6;
    for (int point = 0; point < map.point_classes_size(); ++point) {
      svg.Circle(box.x + ShareOf(map.x(), point) * kSide, box.bottom() - ShareOf(map.y(), point) * kSide, radius,
                 Cat("fill=\"", ColorOf(map.point_classes(point)), R"(" stroke="white" stroke-width="0.5")"));
    }
    const bool is_first = i % across == 0;
    svg.Axes(box, RoundTicks(map.x().low(), map.x().high()), map.x().name(),
             is_first ? RoundTicks(map.y().low(), map.y().high()) : std::vector<Tick>(),
             is_first ? map.y().name() : "");
    svg.Text(box.x + kSide / 2, box.y - 11, Cat("k = ", map.panels(i).k()), {.anchor = "middle", .size = 13});
  }
  for (int i = 0; i < keys; ++i) {
    const int column = i / keys_down;
    svg.Key(right + column * key_width, kTop + 8 + 20 * (i % keys_down), i, Shown(map.labels(i), kLabelCharacters));
  }
  if (keys < map.labels_size()) svg.Text(right, kTop + kSide + 13, Cat("and ", map.labels_size() - keys, " more"));
  return svg.Finish();
}

}  // namespace knn::cli
