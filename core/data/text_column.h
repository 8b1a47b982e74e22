// Columns of text, held without an allocation per row.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "absl/container/flat_hash_map.h"
#include "core/data/buffer.h"

namespace knn {

// A row of one of several sources.
struct RowRef {
  uint32_t source;
  uint32_t row;
};

// Rows of a single source.
inline Buffer<RowRef> RefsOf(std::span<const uint32_t> rows) {
  Buffer<RowRef> refs(rows.size());
  for (size_t i = 0; i < rows.size(); ++i) refs[i] = {0, rows[i]};
  return refs;
}

// Texts, end to end.
class TextColumn {
 public:
  // The chosen rows in order. A source with no rows at all reads as empty texts.
  static TextColumn Gather(std::span<const TextColumn* const> sources, std::span<const RowRef> refs);

  void push_back(std::string_view text);
  // Adds a text of that size, and returns where the caller must write it.
  char* Append(size_t size);
  void reserve(size_t text_bytes) { text_.reserve(text_bytes); }

  // Valid until the column is changed or destroyed.
  std::string_view operator[](size_t row) const {
    if (offsets_.empty()) return {text_.data() + row * width_, width_};
    return {text_.data() + offsets_[row], offsets_[row + 1] - offsets_[row]};
  }
  size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  size_t text_bytes() const { return text_.size(); }
  size_t bytes() const { return BytesOf(text_) + BytesOf(offsets_); }

 private:
  size_t size_ = 0;
  Buffer<char> text_;
  // While all the texts have one length, as ids often do, that stands in for the offsets.
  size_t width_ = 0;
  Buffer<size_t> offsets_;
};

// Texts that repeat, such as labels and categories. A row may have none.
struct CodedColumn {
  static constexpr uint32_t kMissing = UINT32_MAX;

  // The chosen rows in order, with a dictionary of only the texts that they use.
  static CodedColumn Gather(std::span<const CodedColumn* const> sources, std::span<const RowRef> refs);

  bool has(size_t row) const { return codes[row] != kMissing; }
  // Empty if the row has no text.
  std::string_view operator[](size_t row) const { return has(row) ? dictionary[codes[row]] : std::string_view(); }
  size_t bytes() const { return dictionary.bytes() + BytesOf(codes); }

  TextColumn dictionary;   // Distinct texts.
  Buffer<uint32_t> codes;  // For each row, a position in the dictionary or kMissing.
};

// Gives texts their codes in a dictionary, adding those that are new to it.
class Coder {
 public:
  // The dictionary must be empty, and outlive the coder.
  explicit Coder(TextColumn* dictionary) : dictionary_(dictionary) {}

  uint32_t operator()(std::string_view text);

 private:
  TextColumn* dictionary_;
  absl::flat_hash_map<std::string, uint32_t> codes_;
};

}  // namespace knn
