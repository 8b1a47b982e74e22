#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace knn::cli {

inline constexpr const char* kInk = "#222222";
inline constexpr const char* kFaintInk = "#666666";
// A generous width of a character, in font sizes. No font is at hand to measure.
inline constexpr double kCharacterWidth = 0.62;
inline constexpr double kFontSize = 12;

// Colours that can be told apart, repeating after twelve.
const char* ColorOf(size_t number);

// A user's text as it is shown: Printable, and cut to a number of characters.
std::string Shown(std::string_view text, size_t most_characters);
double WidthOf(std::string_view shown);

struct Box {
  double right() const { return x + width; }
  double bottom() const { return y + height; }

  double x;
  double y;
  double width;
  double height;
};

struct TextStyle {
  const char* anchor = "start";  // Or "middle", or "end".
  double size = kFontSize;
  const char* color = kInk;
  double turn = 0;  // Degrees clockwise.
};

struct Tick {
  double share;  // Of the way along its axis.
  std::string text;
};
// About five round numbers from `low` to `high`.
std::vector<Tick> RoundTicks(double low, double high);

// A picture on a white ground. It has no script, link or style sheet, and whatever is given as text stays text.
class Svg {
 public:
  Svg(double width, double height, std::string_view title);

  // `paint` is attributes, and is never a user's text.
  void Rect(const Box& box, std::string_view paint);
  void Circle(double x, double y, double radius, std::string_view paint);
  void Path(std::string_view commands, std::string_view paint);
  // `y` is the middle of the line.
  void Text(double x, double y, std::string_view text, const TextStyle& style = {});
  // A frame with its ticks and the names of its axes.
  void Axes(const Box& box, const std::vector<Tick>& across, std::string_view across_name, const std::vector<Tick>& up,
            std::string_view up_name);
  // A dot of a colour, and what it stands for.
  void Key(double x, double y, size_t color, std::string_view text);

  std::string Finish() const { return text_ + "</svg>\n"; }

 private:
  std::string text_;
};

}  // namespace knn::cli
