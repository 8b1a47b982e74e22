#include "client/cli/files/text_blocks.h"

#include <unicode/ucnv.h>

#include <algorithm>
#include <array>

#include "client/cli/text/message.h"

namespace knn::cli {
namespace {

constexpr size_t kChunkBytes = size_t{32} << 10;
// Small enough that a block and its rows stay in one core's cache.
constexpr size_t kBlockBytes = size_t{64} << 10;
// The most that a line or a row may hold. A missing line ending or quote would otherwise pull a whole file into memory.
constexpr size_t kRecordBytes = size_t{64} << 20;
// The most UTF-8 that one byte of any encoding turns into, with room to spare.
constexpr size_t kExpansion = 4;

// How many of the numbers below `size` pass a test. Runs of a fixed length that add up in a byte become vector code.
template <typename Test>
size_t CountIf(size_t size, const Test& test) {
  constexpr size_t kRun = 240;
  size_t count = 0;
  size_t at = 0;
  for (; at + kRun <= size; at += kRun) {
    uint8_t in_run = 0;
    for (size_t i = 0; i < kRun; ++i) in_run += test(at + i);
    count += in_run;
  }
  for (; at < size; ++at) count += test(at);
  return count;
}

size_t CountLines(std::string_view text) {
  if (text.empty()) return 0;
  return 1 + CountIf(text.size() - 1, [bytes = text.data()](size_t i) {
           return static_cast<uint8_t>(bytes[i] == '\n') |
                  (static_cast<uint8_t>(bytes[i] == '\r') & (bytes[i + 1] != '\n'));
         });
}

bool HasOddQuotes(std::string_view text) {
  return CountIf(text.size(), [bytes = text.data()](size_t i) { return bytes[i] == '"'; }) % 2 != 0;
}

// The end of the last line that surely ends after `from`, or 0. With `keeps_quotes`, it is outside quotes.
size_t LastLineEnd(std::string_view text, size_t from, bool keeps_quotes, bool ends_in_quotes) {
  bool in_quotes = ends_in_quotes;
  for (size_t end = text.size(); end > from; --end) {
    const char last = text[end - 1];
    if (last == '"' && keeps_quotes) in_quotes = !in_quotes;
    if (!in_quotes && (last == '\n' || (last == '\r' && end < text.size()))) return end;
  }
  return 0;
}

}  // namespace

char* TextBlock::MakeRoom(size_t bytes) {
  if (buffer.size() < size + bytes + kPadding) buffer.resize(size + bytes + kPadding);
  return buffer.data() + size;
}

void TextBlock::Resize(size_t new_size) {
  size = new_size;
  *MakeRoom(0) = '\n';
}

void TextBlock::Assign(std::string_view text) {
  Resize(text.size());
  std::ranges::copy(text, buffer.data());
}

void TextBlocks::Closer::operator()(UConverter* converter) const { ucnv_close(converter); }

TextBlocks::Converter TextBlocks::OpenConverter(const std::string& encoding) {
  UErrorCode error = U_ZERO_ERROR;
  Converter converter(ucnv_open(encoding.c_str(), &error));
  ucnv_setToUCallBack(converter.get(), UCNV_TO_U_CALLBACK_STOP, nullptr, nullptr, nullptr, &error);
  if (U_FAILURE(error)) Fail("unknown encoding ", Quoted(encoding), "; names are like windows-1252 and shift_jis");
  return converter;
}

TextBlocks::TextBlocks(const InputFile& file, const std::string& encoding) : file_(file), to_(OpenConverter("UTF-8")) {
  const std::string head = file.Head(8);
  UErrorCode error = U_ZERO_ERROR;
  int32_t mark_bytes = 0;
  const char* marked = ucnv_detectUnicodeSignature(head.data(), static_cast<int32_t>(head.size()), &mark_bytes, &error);
  encoding_ = marked != nullptr ? marked : encoding.empty() ? "UTF-8" : encoding;
  from_ = OpenConverter(encoding_);
  offset_ = mark_bytes;
}

void TextBlocks::Decode(TextBlock& block) {
  bytes_.resize(std::min<uint64_t>(kChunkBytes, file_.size() - offset_));
  file_.Read(offset_, bytes_);
  offset_ += bytes_.size();

  const size_t room = kExpansion * (bytes_.size() + 1);
  char* const start = block.MakeRoom(room);
  char* target = start;
  const char* source = bytes_.data();
  std::array<UChar, 1024> pivot{};
  UChar* pivot_source = pivot.data();
  UChar* pivot_target = pivot.data();
  UErrorCode error = U_ZERO_ERROR;
  ucnv_convertEx(to_.get(), from_.get(), &target, start + room, &source, source + bytes_.size(), pivot.data(),
                 &pivot_source, &pivot_target, pivot.data() + pivot.size(), /*reset=*/false,
                 /*flush=*/offset_ == file_.size(), &error);
  std::string_view text(start, target);
  if (const size_t nul = text.find('\0'); nul != std::string_view::npos) {
    text = text.substr(0, nul);
    flaw_ = Cat("a NUL character is not text; if the file is UTF-16, give --encoding utf-16le, ",
                "and if it holds vectors, --format fvecs or bvecs");
  } else if (U_FAILURE(error)) {
    flaw_ =
        Cat("the text is not ", encoding_, "; save it as UTF-8, or name its encoding, as in --encoding windows-1252");
  }
  block.Resize(block.size + text.size());
}

bool TextBlocks::Next(TextBlock& block) {
  block.Assign(rest_);
  block.lines_before = lines_;
  block.failure.clear();
  size_t end = 0;
  bool in_quotes = false;
  for (size_t seen = 0; end == 0 && has_more() && block.size <= kRecordBytes; seen = block.size) {
    do {
      Decode(block);
    } while (block.size < kBlockBytes && has_more());
    if (keeps_quotes_) in_quotes ^= HasOddQuotes(block.text().substr(seen));
    end = LastLineEnd(block.text(), seen, keeps_quotes_, in_quotes);
  }
  // The lines before a failure are still served, since one of them may hold an earlier one.
  const bool is_too_long = end == 0 && has_more();
  const bool fails = end == 0 && (is_too_long || !flaw_.empty());
  if (end == 0) end = fails ? block.text().find_last_of("\r\n") + 1 : block.size;
  rest_ = block.text().substr(end);
  lines_ += CountLines(block.text().substr(0, end));
  block.Resize(end);
  block.progress = static_cast<double>(offset_) / std::max<uint64_t>(file_.size(), 1);
  if (is_too_long) {
    block.failure = Cat(LineOf(file_, block.lines_before + 1), " is longer than the limit of ", kRecordBytes, " bytes",
                        end > 0 ? ", or has a quote that is never closed" : "");
    rest_.clear();
    offset_ = file_.size();
  } else if (fails) {
    block.failure = Cat(LineOf(file_, lines_ + 1), ": ", flaw_);
  }
  return end > 0 || fails;
}

void TextBlocks::KeepQuotesWhole(std::string_view unread, size_t lines_before) {
  rest_.insert(0, unread);
  lines_ = lines_before;
  keeps_quotes_ = true;
}

std::string LineOf(const InputFile& file, size_t line) { return Cat(file.name(), ", line ", line); }

}  // namespace knn::cli
