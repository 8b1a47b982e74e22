#include "client/cli/files/npy_array.h"

#include <unicode/utf8.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstring>
#include <utility>

#include "client/cli/text/message.h"
#include "knn/v1/limits.h"

namespace knn::cli {
namespace {

constexpr std::string_view kMagic = "\x93NUMPY";
constexpr size_t kBlockBytes = size_t{1} << 20;
constexpr size_t kLongestHeader = size_t{64} << 10;

// What follows a key in the header, which is a Python dictionary.
std::string_view After(std::string_view header, std::string_view key) {
  const size_t colon = header.find(':', header.find(key));
  return colon == std::string_view::npos ? "" : Trim(header.substr(colon + 1));
}

// The text between its first character and the next of `closers`.
std::string_view Enclosed(std::string_view text, std::string_view closers) {
  return text.empty() ? text : text.substr(1, text.find_first_of(closers, 1) - 1);
}

double HalfToDouble(uint16_t bits) {
  const int exponent = (bits >> 10) & 31;
  const int fraction = bits & 1023;
  double magnitude = exponent == 0 ? std::ldexp(fraction, -24) : std::ldexp(fraction + 1024, exponent - 25);
  if (exponent == 31) magnitude = fraction == 0 ? HUGE_VAL : std::nan("");
  return (bits & 0x8000) != 0 ? -magnitude : magnitude;
}

}  // namespace

bool NpyArray::Matches(const InputFile& file) { return file.Head(kMagic.size()) == kMagic; }

NpyArray::NpyArray(const InputFile& file, std::string_view vecs_type) : file_(file) {
  if (vecs_type.empty()) {
    ParseHeader();
  } else {
    ParseType(Cat("'", vecs_type, "'"));
    MeasureVecs();
  }
}

void NpyArray::MeasureVecs() {
  prefix_bytes_ = sizeof(int32_t);
  const std::string head = file_.Head(prefix_bytes_);
  if (head.size() < prefix_bytes_) Fail(file_.name(), head.empty() ? " is empty" : " is cut short");
  const auto length = Load<int32_t>(head.data());
  if (length <= 0 || std::cmp_greater(length, limits::kDimensions)) {
    Fail(file_.name(), ", row 0 gives its length as ", length, ", not 1 to ", limits::kDimensions);
  }
  columns_ = length;
  rows_ = file_.size() / row_bytes();
  if (file_.size() % row_bytes() != 0) {
    Fail(file_.name(), " is not whole rows of ", Count(columns_, "value"), " of ", Count(size_, "byte"),
         "; it is cut short, its rows differ in length, or it needs another --format");
  }
}

void NpyArray::CheckLength(size_t row, const char* prefix) const {
  const auto length = Load<int32_t>(prefix);
  if (std::cmp_equal(length, columns_)) return;
  Fail(file_.name(), ", row ", row, " gives its length as ", length, ", but row 0 has ", columns_);
}

void NpyArray::ParseHeader() {
  const std::string head = file_.Head(kLongestHeader);
  const size_t length_at = kMagic.size() + 2;
  const size_t header_at = length_at + (head.size() > length_at && head[kMagic.size()] == 1 ? 2 : 4);
  data_offset_ = header_at;
  for (size_t i = length_at; i < std::min(header_at, head.size()); ++i) {
    data_offset_ += uint64_t{static_cast<uint8_t>(head[i])} << (8 * (i - length_at));
  }
  if (data_offset_ > head.size()) Fail(file_.name(), ": the .npy header is damaged or cut short");
  const std::string_view header = std::string_view(head).substr(header_at, data_offset_ - header_at);

  ParseType(After(header, "descr"));
  ParseShape(After(header, "shape"));
  by_column_ = After(header, "fortran_order").starts_with("True");
  const uint64_t values = (file_.size() - data_offset_) / size_;
  if (columns_ == 0 || rows_ > values / columns_) {
    Fail(file_.name(), " has ", Count(values, "value"), ", too few for an array of ", rows_, " by ", columns_);
  }
  if (rows_ * columns_ != values) Fail(file_.name(), " has more data after its array; save one array in a file");
}

void NpyArray::ParseType(std::string_view type) {
  type = type.starts_with('[') ? "structured" : Enclosed(type, "'\"");
  const int64_t width = type.size() < 3 ? 0 : ParseInteger(type.substr(2)).value_or(0);
  kind_ = width > 0 && std::cmp_less(width, kBlockBytes) ? type[1] : '?';
  size_ = kind_ == 'U' ? 4 * width : width;
  const bool integer = (kind_ == 'i' || kind_ == 'u') && std::has_single_bit(size_) && size_ <= 8;
  const bool real = kind_ == 'f' && (size_ == 2 || size_ == 4 || size_ == 8 || size_ == sizeof(long double));
  if (!integer && !real && !(kind_ == 'b' && size_ == 1) && kind_ != 'U' && kind_ != 'S') {
    Fail(file_.name(), " has the type ", Quoted(type),
         "; save real numbers with .astype(float), or labels and ids with .astype(str)");
  }
  swapped_ = type[0] == (std::endian::native == std::endian::little ? '>' : '<');
}

void NpyArray::ParseShape(std::string_view shape) {
  shape = Enclosed(shape, ")");
  std::vector<int64_t> lengths;
  for (std::string_view rest = shape; !Trim(rest).empty();) {
    const size_t comma = std::min(rest.find(','), rest.size());
    lengths.push_back(ParseInteger(rest.substr(0, comma)).value_or(-1));
    rest.remove_prefix(std::min(comma + 1, rest.size()));
  }
  if (lengths.empty() || lengths.size() > 2 || std::ranges::min(lengths) < 0) {
    Fail(file_.name(), " has the shape ", Quoted(shape), "; reshape it to one row for each point");
  }
  one_dimensional_ = lengths.size() == 1;
  rows_ = lengths[0];
  columns_ = one_dimensional_ ? 1 : lengths[1];
}

void NpyArray::Transpose() {
  std::swap(rows_, columns_);
  by_column_ = false;
  block_rows_ = 0;
}

void NpyArray::LoadBlock(size_t first_row) {
  block_first_ = first_row;
  block_rows_ = std::clamp<size_t>(kBlockBytes / row_bytes(), 1, rows_ - first_row);
  block_.resize(block_rows_ * row_bytes());
  if (!by_column_) {
    file_.Read(data_offset_ + first_row * row_bytes(), block_);
    for (size_t row = 0; prefix_bytes_ > 0 && row < block_rows_; ++row) {
      CheckLength(first_row + row, &block_[row * row_bytes()]);
    }
    return;
  }
  const size_t run = block_rows_ * size_;
  for (size_t column = 0; column < columns_; ++column) {
    file_.Read(data_offset_ + (column * rows_ + first_row) * size_, std::span(block_).subspan(column * run, run));
  }
}

const char* NpyArray::Locate(size_t row, size_t column) {
  if (row < block_first_ || row >= block_first_ + block_rows_) LoadBlock(row);
  row -= block_first_;
  return block_.data() +
         (by_column_ ? size_ * (column * block_rows_ + row) : row * row_bytes() + prefix_bytes_ + size_ * column);
}

template <typename Value>
Value NpyArray::Load(const char* bytes) const {
  std::array<char, sizeof(Value)> copy;
  std::memcpy(copy.data(), bytes, sizeof(Value));
  if (swapped_) std::ranges::reverse(copy);
  return std::bit_cast<Value>(copy);
}

// Calls `use` with a function from a number's bytes to a double, an int64_t or a uint64_t, whichever holds it.
template <typename User>
auto NpyArray::WithLoader(const User& use) const {
  const auto as = [&]<typename Stored, typename Wide>(Stored /*stored*/, Wide /*wide*/) {
    return use([this](const char* bytes) { return static_cast<Wide>(Load<Stored>(bytes)); });
  };
  const auto integer = [&]<typename Stored>(Stored stored) {
    return kind_ == 'i' ? as(std::make_signed_t<Stored>(), int64_t()) : as(stored, uint64_t());
  };
  // NOLINTBEGIN(bugprone-branch-clone): the branches differ in their types
  if (kind_ != 'f') {
    if (size_ <= 2) return size_ == 1 ? integer(uint8_t()) : integer(uint16_t());
    return size_ == 4 ? integer(uint32_t()) : integer(uint64_t());
  }
  if (size_ == 2) return use([this](const char* bytes) { return HalfToDouble(Load<uint16_t>(bytes)); });
  return size_ == 4 ? as(0.0F, 0.0) : size_ == 8 ? as(0.0, 0.0) : as(0.0L, 0.0);
  // NOLINTEND(bugprone-branch-clone)
}

std::span<const double> NpyArray::Numbers(size_t row) {
  if (kind_ == 'U' || kind_ == 'S') Fail(file_.name(), " holds strings, not numbers");
  numbers_.resize(columns_);
  const char* first = Locate(row, 0);
  const size_t step = by_column_ ? size_ * block_rows_ : size_;
  WithLoader([&](auto load) {
    for (size_t i = 0; i < numbers_.size(); ++i) numbers_[i] = static_cast<double>(load(first + i * step));
  });
  return numbers_;
}

std::string NpyArray::Text(size_t row, size_t column) {
  const char* bytes = Locate(row, column);
  if (kind_ != 'U' && kind_ != 'S') {
    return WithLoader([&](auto load) {
      const auto value = load(bytes);
      // The shortest form of a round number has an exponent, which would make the id 100000 "1e+05".
      const auto number = static_cast<double>(value);
      if (std::abs(number) < 0x1p53 && number == std::trunc(number)) return Cat(static_cast<int64_t>(number));
      return std::isnan(number) ? std::string() : Cat(value);
    });
  }
  std::string text(bytes, size_);
  if (kind_ == 'U') {
    size_t length = 0;
    for (size_t at = 0; at < size_; at += 4) {
      const auto character = Load<uint32_t>(bytes + at);
      if (character > 0x10ffff) Fail(file_.name(), ", row ", row, ": the string is not Unicode");
      U8_APPEND_UNSAFE(text.data(), length, character);
    }
    text.resize(length);
  }
  return text.erase(text.find_last_not_of('\0') + 1);
}

}  // namespace knn::cli
