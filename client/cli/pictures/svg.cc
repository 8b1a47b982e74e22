#include "client/cli/pictures/svg.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "absl/strings/str_format.h"
#include "absl/strings/str_replace.h"
#include "client/cli/text/message.h"
#include "client/cpp/utf8.h"

namespace knn::cli {
namespace {

using absl::StrAppendFormat;

// XML has no way to write a control character, or the last two code points of the first plane.
std::string Escaped(std::string_view text) {
  return absl::StrReplaceAll(Printable(text), {{"&", "&amp;"},
                                               {"<", "&lt;"},
                                               {">", "&gt;"},
                                               {"\xef\xbf\xbe", "\xef\xbf\xbd"},
                                               {"\xef\xbf\xbf", "\xef\xbf\xbd"}});
}

}  // namespace

const char* ColorOf(size_t number) {
  constexpr std::array kColors = {"#0072b2", "#e69f00", "#009e73", "#cc79a7", "#d55e00", "#56b4e9",
                                  "#7b3294", "#8c6d31", "#b5bd00", "#525252", "#a50f15", "#17becf"};
  return kColors[number % kColors.size()];
}

std::string Shown(std::string_view text, size_t most_characters) {
  std::string shown = Printable(text);
  if (client::CountCharacters(shown) <= most_characters) return shown;
  std::string_view rest = shown;
  for (size_t i = 1; i < most_characters; ++i) client::TakeCharacter(rest);
  return shown.substr(0, shown.size() - rest.size()) + "…";
}

double WidthOf(std::string_view shown) {
  // Most characters of three or four bytes are twice as wide as a letter.
  const auto wide = std::ranges::count_if(shown, [](unsigned char byte) { return byte >= 0xe3; });
  return static_cast<double>(client::CountCharacters(shown) + wide) * kCharacterWidth * kFontSize;
}

std::vector<Tick> RoundTicks(double low, double high) {
  const double rough = (high - low) / 6;
  const double decade = std::pow(10, std::floor(std::log10(rough)));
  const double step = decade * (rough <= decade ? 1 : rough <= 2 * decade ? 2 : rough <= 5 * decade ? 5 : 10);
  std::vector<Tick> ticks;
  if (!(step > 0)) return ticks;
  const double magnitude = std::log10(std::max(std::abs(low), std::abs(high)) / step);
  const int digits = static_cast<int>(std::clamp(magnitude + 2, 6.0, 17.0));
  for (int i = 0; i <= 6; ++i) {
    const double value = (std::ceil(low / step) + i) * step + 0.0;
    if (value <= high) ticks.push_back({(value - low) / (high - low), absl::StrFormat("%.*g", digits, value)});
  }
  return ticks;
}

Svg::Svg(double width, double height, std::string_view title) {
  StrAppendFormat(&text_,
                  "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%1$.0f\" height=\"%2$.0f\" viewBox=\"0 0 %1$.0f "
                  "%2$.0f\" font-family=\"sans-serif\" role=\"img\">\n<title>%3$s</title>\n",
                  width, height, Escaped(title));
  Rect({0, 0, width, height}, "fill=\"white\"");
  Text(16, 22, title, {.size = 15});
}

void Svg::Rect(const Box& box, std::string_view paint) {
  StrAppendFormat(&text_, "<rect x=\"%.1f\" y=\"%.1f\" width=\"%.1f\" height=\"%.1f\" %s/>\n", box.x, box.y, box.width,
                  box.height, std::string(paint));
}

void Svg::Circle(double x, double y, double radius, std::string_view paint) {
  StrAppendFormat(&text_, "<circle cx=\"%.1f\" cy=\"%.1f\" r=\"%g\" %s/>\n", x, y, radius, std::string(paint));
}

void Svg::Path(std::string_view commands, std::string_view paint) {
  text_ += Cat("<path d=\"", commands, "\" ", paint, "/>\n");
}

void Svg::Text(double x, double y, std::string_view text, const TextStyle& style) {
  const std::string turn =
      style.turn == 0 ? "" : absl::StrFormat(" transform=\"rotate(%g %.1f %.1f)\"", style.turn, x, y);
  StrAppendFormat(&text_, "<text x=\"%.1f\" y=\"%.1f\" font-size=\"%g\" text-anchor=\"%s\" fill=\"%s\"%s>%s</text>\n",
                  x, y + 0.35 * style.size, style.size, style.anchor, style.color, turn, Escaped(text));
}

void Svg::Axes(const Box& box, const std::vector<Tick>& across, std::string_view across_name,
               const std::vector<Tick>& up, std::string_view up_name) {
  const std::string line = Cat("fill=\"none\" stroke=\"", kFaintInk, "\"");
  Rect(box, line);
  std::string marks;
  double free_from = 0;
  for (const Tick& tick : across) {
    const double x = box.x + tick.share * box.width;
    StrAppendFormat(&marks, "M%.1f %.1fv4", x, box.bottom());
    if (x - WidthOf(tick.text) / 2 < free_from) continue;
    Text(x, box.bottom() + 13, tick.text, {.anchor = "middle", .size = 11, .color = kFaintInk});
    free_from = x + WidthOf(tick.text) / 2 + 4;
  }
  double widest = 0;
  for (const Tick& tick : up) {
    const double y = box.bottom() - tick.share * box.height;
    StrAppendFormat(&marks, "M%.1f %.1fh-4", box.x, y);
    Text(box.x - 7, y, tick.text, {.anchor = "end", .size = 11, .color = kFaintInk});
    widest = std::max(widest, WidthOf(tick.text));
  }
  Path(marks, line);
  Text(box.x + box.width / 2, box.bottom() + 33, Shown(across_name, 36), {.anchor = "middle"});
  Text(std::max(box.x - widest - 20, 10.0), box.y + box.height / 2, Shown(up_name, 36),
       {.anchor = "middle", .turn = -90});
}

void Svg::Key(double x, double y, size_t color, std::string_view text) {
  Circle(x + 5, y, 5, Cat("fill=\"", ColorOf(color), "\""));
  Text(x + 15, y, text);
}

}  // namespace knn::cli
