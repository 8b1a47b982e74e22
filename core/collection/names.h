// The rules for names and ids, in the same words on one server and on a cluster.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "absl/status/status.h"

namespace knn {

// Names become parts of file names and metric labels. `what` is for the error.
absl::Status CheckName(std::string_view what, const std::string& name);

// `others` is the number of collections that there are.
absl::Status CheckRoomForCollection(const std::string& name, bool is_collection, bool is_alias, size_t others);
// `in_all` is the number of aliases that there would be.
absl::Status CheckRoomForAlias(const std::string& alias, bool is_collection, size_t in_all);

absl::Status NoSuchCollection(const std::string& name);
absl::Status NoSuchAlias(const std::string& alias);
// For a row of a request that names a point by its id.
absl::Status NoSuchPoint(size_t row, std::string_view id);
absl::Status ReusedRequestId(const std::string& request_id);
absl::Status WasDeleted(const std::string& name);
// For a delete that names an alias.
absl::Status IsOnlyAnAlias(const std::string& alias, const std::string& collection);

}  // namespace knn
