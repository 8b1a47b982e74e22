#pragma once

#include <cmath>
#include <string>
#include <string_view>
#include <vector>

#include "client/cli/flags.h"
#include "client/cli/text/output.h"

namespace knn::cli {

// Rows on standard output: aligned on a terminal and CSV elsewhere, unless the flags ask for CSV or JSON Lines. In CSV
// that is not raw, text that a spreadsheet would run as a formula gets a leading apostrophe, and text for a terminal is
// made Printable.
class ResultWriter {
 public:
  explicit ResultWriter(const OutputFlags& flags);

  // It comes first, and each row then has a cell for each name.
  void Header(const std::vector<std::string>& names);

  void Text(std::string_view text);
  template <typename Number>
  void Value(Number number) {
    if (form_ != Form::kCsv) return Spelled(NumberText(number).view(), std::isfinite(number));
    Separate();
    output_.WriteNumber(number);
  }
  void Boolean(bool value) { Spelled(value ? "true" : "false", true); }
  // An object or an array, which is text in all but JSON.
  void Json(std::string_view json) { Spelled(json, true); }
  // An empty cell, or null.
  void Nothing() { Spelled("", false); }
  void EndRow();

  // Flushes, and notes any apostrophes.
  void Finish();
  bool started() const { return output_.started(); }

 private:
  enum class Form { kCsv, kAligned, kJson };

  // A cell that is `text`, and in JSON that or else null.
  void Spelled(std::string_view text, bool is_json);
  void Separate() {
    if (column_++ > 0) output_.Write(',');
  }
  void WriteCsv(std::string_view text);
  void WritePage();

  Output output_;
  bool raw_;
  bool terminal_;
  Form form_ = Form::kCsv;
  size_t column_ = 0;
  size_t guarded_ = 0;
  // In JSON, what goes before each value.
  std::vector<std::string> keys_;
  // Aligned rows wait for the others of their page, and columns never narrow from one page to the next.
  Table page_;
  std::vector<size_t> widths_;
};

}  // namespace knn::cli
