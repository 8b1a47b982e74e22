#include "client/cpp/split.h"

#include <algorithm>

#include "absl/strings/str_cat.h"

namespace knn::client {
namespace {

// Room for the request id and for the messages that wrap the rows.
constexpr size_t kEnvelopeBytes = 1024;

}  // namespace

size_t MostIds(const v1::CollectionSpec& spec) {
  const size_t width =
      spec.vector().dimensions() + spec.table().columns_size() + spec.bits().length() + spec.text().length();
  return width == 0 ? kSafeIds : std::min(limits::kRowsPerRequest, limits::kValuesByIds / width);
}

std::vector<Part> Split(size_t rows, size_t max_rows, size_t fixed_bytes,
                        const std::function<size_t(size_t row)>& row_bytes) {
  std::vector<Part> parts(1);
  size_t bytes = 0;
  for (size_t row = 0; row < rows; ++row) {
    const size_t size = row_bytes(row);
    const size_t held = row - parts.back().begin;
    if (held == max_rows || (held > 0 && kEnvelopeBytes + fixed_bytes + bytes + size > limits::kRequestBytes)) {
      parts.push_back({row, row});
      bytes = 0;
    }
    bytes += size;
    ++parts.back().end;
  }
  return parts;
}

absl::Status After(Part part, const char* done, const absl::Status& status) {
  return {status.code(), absl::StrCat("after ", part.begin, " ", done, ", counting from the next: ", status.message())};
}

std::string IdOfPart(const std::string& request_id, Part part) { return absl::StrCat(request_id, "/", part.begin); }

}  // namespace knn::client
