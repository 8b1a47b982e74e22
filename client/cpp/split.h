// Cuts the rows of a large call into parts that each fit one request.
#pragma once

#include <cstddef>
#include <functional>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "knn/v1/limits.h"
#include "knn/v1/spec.pb.h"

namespace knn::client {

// The stored points that one request can name, whatever their size.
inline constexpr size_t kSafeIds = limits::kValuesByIds / limits::kDimensions;
// The same for one collection. The size of a sparse vector or a set is not known, so those get kSafeIds.
size_t MostIds(const v1::CollectionSpec& spec);

// The rows from `begin` up to, but not including, `end`.
struct Part {
  size_t begin = 0;
  size_t end = 0;
};

// Parts of at most `max_rows` rows whose requests stay within the limit on bytes. `fixed_bytes` is what each request
// holds besides its rows. There is always a part, and a row that is too large gets its own, for the server to refuse.
std::vector<Part> Split(size_t rows, size_t max_rows, size_t fixed_bytes,
                        const std::function<size_t(size_t row)>& row_bytes);

// Each part of a write has a request id of its own.
std::string IdOfPart(const std::string& request_id, Part part);
// The error of a write's part. `done` is what the earlier parts did.
absl::Status After(Part part, const char* done, const absl::Status& status);

// The most that a tag and a length add to a string or a message.
inline constexpr size_t kFieldOverhead = 6;

}  // namespace knn::client
