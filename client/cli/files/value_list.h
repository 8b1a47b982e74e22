#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "client/cli/files/input_file.h"
#include "client/cli/files/line_reader.h"
#include "client/cli/files/npy_array.h"

namespace knn::cli {

// One pass over a list of labels, targets or ids: a .npy, or text with a value on each line. The file must
// outlive the list.
class ValueList {
 public:
  ValueList(const InputFile& file, const std::string& encoding);

  // The number of values for each row, which only a .npy can make more than 1.
  size_t width() const { return array_ ? array_->columns() : 1; }
  void ExpectWidth(size_t width) const;
  // Blank lines at the end count only among the first `at_least` lines.
  size_t CountRows(size_t at_least = 0) const;
  // Fails unless the list has `rows` rows of `width` values each.
  void Expect(size_t rows, size_t width) const;
  // As in "ids.txt, line 3", for a row that counts from 0.
  std::string Where(size_t row) const;

  // The next row's values, valid until the next call. An empty one is missing.
  const std::vector<std::string_view>& Next();

 private:
  const InputFile& file_;
  std::string encoding_;
  std::optional<NpyArray> array_;
  std::optional<LineReader> lines_;
  size_t row_ = 0;
  std::vector<std::string> texts_;
  std::vector<std::string_view> values_;
};

}  // namespace knn::cli
