#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "client/cli/files/csv_reader.h"
#include "client/cli/rows/cells.h"
#include "client/cli/rows/column_profile.h"
#include "client/cli/text/number_style.h"

namespace knn::cli {

// The profiles of some columns of a CSV file, over the rows that it is shown. Threads each write to one, so no two
// share a cache line.
class alignas(128) TableProfile {
 public:
  // `width` counts all of the file's columns.
  TableProfile(size_t width, std::vector<size_t> watched, const v1::FileLayout& layout, NumberStyle style)
      : watched_(std::move(watched)), missing_(layout), style_(style), columns_(width) {}

  // Adds the row that the reader is at.
  void Add(const CsvReader& csv);
  // Adds the rows that follow, up to so many, under a progress bar.
  void AddRows(CsvReader& csv, size_t max_rows = SIZE_MAX);
  void Merge(const TableProfile& other);
  // Stops watching these columns, which are in order, and takes their profiles from `sample`.
  void Settle(const std::vector<size_t>& columns, const TableProfile& sample);

  const ColumnProfile& operator[](size_t column) const { return columns_[column]; }
  size_t rows() const { return rows_; }
  size_t first_line() const { return first_line_; }

 private:
  std::vector<size_t> watched_;
  MissingTexts missing_;
  NumberStyle style_;
  std::string scratch_;
  std::vector<ColumnProfile> columns_;
  size_t rows_ = 0;
  size_t first_line_ = SIZE_MAX;
};

}  // namespace knn::cli
