#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <vector>

namespace knn {

// A set of the rows of one segment.
class RowMask {
 public:
  static constexpr size_t kWordRows = 32;

  // None of `rows` rows.
  explicit RowMask(size_t rows) : words_((rows + kWordRows - 1) / kWordRows) {}

  // The rows below `rows` for which `includes(row)` is true.
  template <typename Predicate>
  RowMask(size_t rows, Predicate includes) : RowMask(rows) {
    for (size_t row = 0; row < rows; ++row) words_[row / kWordRows] |= includes(row) ? Bit(row) : 0;
    Recount();
  }

  bool contains(size_t row) const { return (words_[row / kWordRows] & Bit(row)) != 0; }
  void Add(size_t row) {
    count_ += contains(row) ? 0 : 1;
    words_[row / kWordRows] |= Bit(row);
  }
  void Remove(size_t row) {
    count_ -= contains(row) ? 1 : 0;
    words_[row / kWordRows] &= ~Bit(row);
  }

  // The other is over as many rows.
  void Intersect(const RowMask& other) {
    for (size_t i = 0; i < words_.size(); ++i) words_[i] &= other.words_[i];
    Recount();
  }
  void Unite(const RowMask& other) {
    for (size_t i = 0; i < words_.size(); ++i) words_[i] |= other.words_[i];
    Recount();
  }

  // The first of its rows from `row` on, or any number from `end` on if there is none before that.
  size_t Next(size_t row, size_t end) const {
    for (; row < end; row = (row / kWordRows + 1) * kWordRows) {
      if (const uint32_t rest = words_[row / kWordRows] >> row % kWordRows; rest != 0)
        return row + std::countr_zero(rest);
    }
    return row;
  }

  template <typename Visit>
  void ForEach(Visit visit) const {
    for (size_t i = 0; i < words_.size(); ++i) {
      for (uint32_t rest = words_[i]; rest != 0; rest &= rest - 1) visit(i * kWordRows + std::countr_zero(rest));
    }
  }

  size_t count() const { return count_; }
  // Row r is bit r % 32 of word r / 32. Bits past the last row are clear.
  const uint32_t* words() const { return words_.data(); }

 private:
  static uint32_t Bit(size_t row) { return uint32_t{1} << (row % kWordRows); }

  void Recount() {
    count_ = 0;
    for (const uint32_t word : words_) count_ += std::popcount(word);
  }

  std::vector<uint32_t> words_;
  size_t count_ = 0;
};

}  // namespace knn
