// Checks single values against the API's limits, so that a bad one is named by its place in the user's file.
#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "client/cli/text/message.h"
#include "knn/v1/point.pb.h"
#include "knn/v1/spec.pb.h"

namespace knn::cli {

// A failure in the row being read, which does not know its place in the file.
class BadRow : public Failure {
 public:
  template <typename... Words>
  explicit BadRow(const Words&... words) : Failure(Cat(words...)) {}

  // The whole message, given the file and the line.
  virtual std::string At(std::string_view where) const { return Cat(where, ": ", message()); }
};

// The same, for one of its columns.
class BadCell : public BadRow {
 public:
  template <typename... Words>
  explicit BadCell(std::string_view column, const Words&... words)
      : BadRow("column ", Quoted(column), ": ", words...) {}

  std::string At(std::string_view where) const override { return Cat(where, ", ", message()); }
};

// The texts that stand for a missing value: the empty one, "NA", and those that the layout adds.
class MissingTexts {
 public:
  explicit MissingTexts(const v1::FileLayout& layout)
      : extra_(layout.missing_texts().begin(), layout.missing_texts().end()) {}

  bool operator()(std::string_view cell) const {
    cell = Trim(cell);
    return cell.empty() || cell == "NA" || (!extra_.empty() && std::ranges::find(extra_, cell) != extra_.end());
  }
  bool has_number() const {
    return std::ranges::any_of(extra_, [](const std::string& text) { return ParseNumber(text).has_value(); });
  }

 private:
  std::vector<std::string> extra_;
};

// Why a cell is not a number, and what to do about it.
std::string NotANumber(std::string_view cell);

// The label for a class that is written as a number, so that 1, +1 and 1.0 are one class.
std::string NumberLabel(double number);

// Adds an entry to a sparse vector, from its parts or from a text such as "3:0.5". Throws BadRow.
void AddEntry(std::string_view index, double value, v1::SparseVector* sparse);
void AddEntry(std::string_view entry, v1::SparseVector* sparse);

// The functions below throw BadCell, naming `column`.

double ReadNumber(std::string_view column, std::string_view cell);
// Returns a table number, a target or a weight that is within the limit.
double CheckMagnitude(std::string_view column, double number);
// Returns an id, a label or a category that is UTF-8 and within the limit.
std::string_view CheckText(std::string_view column, std::string_view text);

// These take a point that lacks the field.
void SetId(std::string_view column, std::string_view id, v1::Point* point);
// An empty label is none.
void SetLabel(std::string_view column, std::string_view label, v1::Point* point);
void SetWeight(std::string_view column, double weight, v1::Point* point);
// A point has all of its targets or none.
void SetTargets(const std::vector<std::string>& columns, const std::vector<std::string_view>& cells,
                const MissingTexts& missing, v1::Point* point);
// An empty cell is no attribute, and so is a missing text in a column that is not of text.
void SetAttribute(const v1::AttributeColumn& column, std::string_view cell, const MissingTexts& missing,
                  v1::Point* point);

}  // namespace knn::cli
