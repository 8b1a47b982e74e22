#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "client/cli/files/input_file.h"

namespace knn::cli {

// A NumPy array of one or two dimensions, in either order and either byte order, or the rows of a .fvecs file and its
// kin. It is read a block of rows at a time. The file must outlive it.
class NpyArray {
 public:
  static bool Matches(const InputFile& file);

  // Fails unless the file holds all of an array of booleans, integers, floats or strings.
  // Given a `vecs_type`, such as "<f4", the file is instead rows of that NumPy type, each after its length as an int32.
  explicit NpyArray(const InputFile& file, std::string_view vecs_type = "");

  // An array of one dimension is one column.
  size_t rows() const { return rows_; }
  size_t columns() const { return columns_; }
  bool one_dimensional() const { return one_dimensional_; }
  // Turns an array of one dimension into one row.
  void Transpose();

  // Whether every value of its type is also a float32.
  bool fits_float() const { return size_ <= 2 || (kind_ == 'f' && size_ == 4); }

  // One row, valid until the next call. Rows are cheapest in order. Fails on an array of strings.
  std::span<const double> Numbers(size_t row);
  // One value, exactly. NaN is empty.
  std::string Text(size_t row, size_t column);

 private:
  void ParseHeader();
  void MeasureVecs();
  void CheckLength(size_t row, const char* prefix) const;
  size_t row_bytes() const { return prefix_bytes_ + columns_ * size_; }
  void ParseType(std::string_view type);
  void ParseShape(std::string_view shape);
  // The bytes of a value, which stay valid until another row is asked for.
  const char* Locate(size_t row, size_t column);
  void LoadBlock(size_t first_row);
  template <typename Value>
  Value Load(const char* bytes) const;
  template <typename User>
  auto WithLoader(const User& use) const;

  const InputFile& file_;
  uint64_t data_offset_ = 0;
  size_t prefix_bytes_ = 0;
  char kind_ = 0;
  size_t size_ = 0;
  bool swapped_ = false;
  bool by_column_ = false;
  bool one_dimensional_ = false;
  size_t rows_ = 0;
  size_t columns_ = 1;

  std::vector<char> block_;
  size_t block_first_ = 0;
  size_t block_rows_ = 0;
  std::vector<double> numbers_;
};

}  // namespace knn::cli
