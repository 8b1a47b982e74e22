#pragma once

#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "client/cli/rows/cells.h"
#include "client/cli/text/recent_texts.h"
#include "knn/v1/limits.h"
#include "knn/v1/point.pb.h"
#include "knn/v1/spec.pb.h"

namespace knn::cli {

// Builds a packed batch of a collection's kind of features. A value that the collection cannot hold throws BadCell or
// BadRow.
class FeaturePacker {
 public:
  explicit FeaturePacker(const v1::CollectionSpec& spec);

  // The number of cells in a vector, a table row or a bit vector. The other kinds have none.
  size_t size() const { return names_.size(); }
  const std::vector<std::string>& names() const { return names_; }
  bool IsNumeric(size_t feature) const { return numeric_[feature] != 0; }
  // Changes what messages call a feature.
  void Rename(size_t feature, std::string name) { names_[feature] = std::move(name); }

  // From now on a table's numbers are checked, but its batches may lack them.
  void LeaveOutNumbers() { leaves_out_numbers_ = true; }

  // A row of cells gives each once, in the spec's order.
  void AddNumber(size_t feature, double number);
  void AddText(size_t feature, std::string_view text);
  void AddMissing(size_t feature);
  // Whichever of the three a CSV cell is.
  [[gnu::always_inline]] void AddCell(size_t feature, std::string_view cell) {
    if (takes_any_number_ && IsNumeric(feature)) {
      if (leaves_out_numbers_ && CountPoints(cell) < 2) return;
      if (const double number = NumberOrNan(cell); std::abs(number) <= limits::kMagnitude) {
        bytes_ += sizeof(double);
        return columns_[feature].add_numbers(number);
      }
    }
    AddOtherCell(feature, cell);
  }

  // Each of these adds a whole row, and needs a collection of its kind. Bits are the characters 0 and 1.
  void AddNumbers(std::span<const double> numbers);
  void AddBits(std::string_view bits);
  void AddString(std::string_view text);
  void AddSparse(const v1::SparseVector& sparse);
  void AddTokens(const v1::TokenSet& tokens);
  // A stored point that stands for a query, in a packer whose spec has no features.
  void AddId(std::string_view id);

  // About the size of the rows so far.
  size_t bytes() const { return bytes_; }
  // Returns the rows so far, and starts a new batch.
  v1::Features Take();
  // Takes back a batch that Take returned, for its memory. No row may have been added since.
  void Recycle(v1::Features batch);

 private:
  void AddOtherCell(size_t feature, std::string_view cell);
  void CheckCategory(size_t feature, std::string_view text) const;
  void AddBit(size_t position, bool bit);
  void SwapColumns(v1::Features& batch);
  // Counts a row whose size has no other bound.
  void Weigh(size_t bytes);

  v1::CollectionSpec spec_;
  std::vector<std::string> names_;
  MissingTexts missing_;
  std::vector<char> numeric_;
  // Whether the features are a table in which no number within the limit is refused or means a missing one.
  bool takes_any_number_;
  bool leaves_out_numbers_ = false;
  // For each column of a table, its levels.
  std::vector<std::set<std::string, std::less<>>> levels_;
  std::vector<RecentTexts> checked_texts_;
  // A table's rows are in `columns_`, and all others in `batch_`.
  std::vector<v1::ColumnValues> columns_;
  v1::Features batch_;
  size_t bytes_ = 0;
};

}  // namespace knn::cli
