#include "client/cli/rows/table_profile.h"

#include <algorithm>

#include "client/cli/text/progress_bar.h"

namespace knn::cli {
namespace {

constexpr size_t kRowsPerUpdate = 256;

}  // namespace

void TableProfile::Add(const CsvReader& csv) {
  if (rows_++ == 0) first_line_ = csv.first_line();
  for (const size_t column : watched_) {
    const std::string_view cell = csv[column];
    if (!missing_(cell)) columns_[column].Add(cell, style_.Plain(cell, scratch_), csv.first_line());
  }
}

void TableProfile::AddRows(CsvReader& csv, size_t max_rows) {
  for (ProgressBar bar("reading"); !watched_.empty() && rows_ < max_rows && csv.NextRow();) {
    Add(csv);
    if (rows_ % kRowsPerUpdate == 0) bar.Update(csv.progress());
  }
}

void TableProfile::Merge(const TableProfile& other) {
  rows_ += other.rows_;
  first_line_ = std::min(first_line_, other.first_line_);
  for (const size_t column : watched_) columns_[column].Merge(other[column]);
}

void TableProfile::Settle(const std::vector<size_t>& columns, const TableProfile& sample) {
  for (const size_t column : columns) columns_[column] = sample[column];
  std::erase_if(watched_, [&](size_t column) { return std::ranges::binary_search(columns, column); });
}

}  // namespace knn::cli
