#include "client/cli/files/line_reader.h"

#include <unicode/ucnv.h>

#include <algorithm>
#include <array>
#include <cstring>

#include "client/cli/text/message.h"

namespace knn::cli {
namespace {

constexpr size_t kChunkBytes = size_t{64} << 10;
// The most UTF-8 that one byte of any encoding turns into, with room to spare.
constexpr size_t kExpansion = 4;

}  // namespace

void LineReader::Closer::operator()(UConverter* converter) const { ucnv_close(converter); }

LineReader::Converter LineReader::OpenConverter(const std::string& encoding) {
  UErrorCode error = U_ZERO_ERROR;
  Converter converter(ucnv_open(encoding.c_str(), &error));
  ucnv_setToUCallBack(converter.get(), UCNV_TO_U_CALLBACK_STOP, nullptr, nullptr, nullptr, &error);
  if (U_FAILURE(error)) Fail("unknown encoding ", Quoted(encoding), "; names are like windows-1252 and shift_jis");
  return converter;
}

LineReader::LineReader(const InputFile& file, const std::string& encoding) : file_(file), to_(OpenConverter("UTF-8")) {
  const std::string head = file.Head(8);
  UErrorCode error = U_ZERO_ERROR;
  int32_t mark_bytes = 0;
  const char* marked = ucnv_detectUnicodeSignature(head.data(), static_cast<int32_t>(head.size()), &mark_bytes, &error);
  encoding_ = marked != nullptr ? marked : encoding.empty() ? "UTF-8" : encoding;
  from_ = OpenConverter(encoding_);
  offset_ = mark_bytes;
}

bool LineReader::Decode() {
  if (undecodable_ || offset_ == file_.size()) return false;
  bytes_.resize(std::min<uint64_t>(kChunkBytes, file_.size() - offset_));
  file_.Read(offset_, bytes_);
  offset_ += bytes_.size();

  text_.erase(0, start_);
  start_ = 0;
  const size_t kept = text_.size();
  text_.resize(kept + kExpansion * (bytes_.size() + 1));
  char* target = text_.data() + kept;
  const char* source = bytes_.data();
  std::array<UChar, 1024> pivot{};
  UChar* pivot_source = pivot.data();
  UChar* pivot_target = pivot.data();
  UErrorCode error = U_ZERO_ERROR;
  ucnv_convertEx(to_.get(), from_.get(), &target, text_.data() + text_.size(), &source, source + bytes_.size(),
                 pivot.data(), &pivot_source, &pivot_target, pivot.data() + pivot.size(), /*reset=*/false,
                 /*flush=*/offset_ == file_.size(), &error);
  text_.resize(target - text_.data());
  // The text before a bad byte is still served, so that the error can name its line.
  undecodable_ = U_FAILURE(error);
  return true;
}

std::optional<std::string_view> LineReader::Next() {
  size_t length = 0;
  // Two characters must be in view to tell CR from CR LF.
  do {
    length += std::strcspn(text_.c_str() + start_ + length, "\r\n");
    if (length > kRecordBytes) Fail(LineOf(file_, line_ + 1), " is longer than the limit of ", kRecordBytes, " bytes");
  } while (start_ + length + 2 > text_.size() && Decode());

  const std::string_view rest = std::string_view(text_).substr(start_ + length);
  if (rest.starts_with('\0')) {
    Fail(LineOf(file_, line_ + 1), ": a NUL character is not text; if the file is UTF-16, give --encoding utf-16le, ",
         "and if it holds vectors, --format fvecs or bvecs");
  }
  if (rest.empty() && undecodable_) {
    Fail(LineOf(file_, line_ + 1), ": the text is not ", encoding_,
         "; save it as UTF-8, or name its encoding, as in --encoding windows-1252");
  }
  length += rest.starts_with("\r\n") ? 2 : std::min<size_t>(rest.size(), 1);
  if (length == 0) return std::nullopt;
  ++line_;
  start_ += length;
  return std::string_view(text_).substr(start_ - length, length);
}

double LineReader::progress() const { return static_cast<double>(offset_) / std::max<uint64_t>(file_.size(), 1); }

std::string LineOf(const InputFile& file, size_t line) { return Cat(file.name(), ", line ", line); }

}  // namespace knn::cli
