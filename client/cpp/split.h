// Cuts the rows of a large call into parts that each fit one request.
#pragma once

#include <functional>
#include <vector>

#include "absl/status/statusor.h"
#include "knn/v1/point.pb.h"

namespace knn::client {

// The rows from `begin` up to, but not including, `end`.
struct Part {
  size_t begin = 0;
  size_t end = 0;
};

// Parts of at most `max_rows` rows whose requests stay within the limit on bytes. `fixed_bytes` is what each request
// holds besides its rows. There is always a part, and a row that is too large gets its own, for the server to refuse.
std::vector<Part> Split(size_t rows, size_t max_rows, size_t fixed_bytes,
                        const std::function<size_t(size_t row)>& row_bytes);

// The most that a tag and a length add to a string or a message.
inline constexpr size_t kFieldOverhead = 6;

// Whether the features are a packed batch, rather than those of one point.
bool IsBatch(const v1::Features& features);

// The number of rows in a batch, or INVALID_ARGUMENT if its arrays disagree. The functions below need a batch that
// has passed.
absl::StatusOr<size_t> CountRows(const v1::Features& batch);

// Upper bounds on the encoded size of a batch apart from its rows, and of one row. A cell takes two bytes or more, so
// a part within the limit on bytes is within the limit on cells.
size_t FixedBytes(const v1::Features& batch);
size_t RowBytes(const v1::Features& batch, size_t row);

v1::Features CopyRows(const v1::Features& batch, Part part);

}  // namespace knn::client
