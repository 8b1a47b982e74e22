#include "core/collection/names.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "core/data/status.h"
#include "knn/v1/limits.h"

namespace knn {

absl::Status CheckName(std::string_view what, const std::string& name) {
  const auto is_word = [](char c) { return absl::ascii_isalnum(c) || c == '_'; };
  if (!name.empty() && name.size() <= limits::kCollectionNameBytes && is_word(name.front()) &&
      std::ranges::all_of(name, [&](char c) { return is_word(c) || c == '-' || c == '.'; })) {
    return absl::OkStatus();
  }
  return Invalid(
      "the {} {} is not valid; expected 1 to {} ASCII letters, digits, '_', '-' and '.', starting with a "
      "letter, a digit or '_'",
      what, Quote(name), limits::kCollectionNameBytes);
}

absl::Status CheckRoomForCollection(const std::string& name, bool is_collection, bool is_alias, size_t others) {
  if (is_collection) return Error(absl::StatusCode::kAlreadyExists, "collection {} already exists", Quote(name));
  if (is_alias) return Error(absl::StatusCode::kAlreadyExists, "{} is an alias", Quote(name));
  if (others < limits::kCollections) return absl::OkStatus();
  return Error(absl::StatusCode::kResourceExhausted, "there are already {} collections, the limit", others);
}

absl::Status CheckRoomForAlias(const std::string& alias, bool is_collection, size_t in_all) {
  if (is_collection) return Error(absl::StatusCode::kAlreadyExists, "{} is the name of a collection", Quote(alias));
  if (in_all <= limits::kAliases) return absl::OkStatus();
  return Error(absl::StatusCode::kResourceExhausted, "there are already {} aliases, the limit", limits::kAliases);
}

absl::Status NoSuchCollection(const std::string& name) {
  if (name.empty()) return Invalid("no collection was named; set collection");
  return Error(absl::StatusCode::kNotFound, "there is no collection {}", Quote(name));
}

absl::Status NoSuchAlias(const std::string& alias) {
  return Error(absl::StatusCode::kNotFound, "there is no alias {}", Quote(alias));
}

absl::Status NoSuchPoint(size_t row, std::string_view id) {
  return Error(absl::StatusCode::kNotFound, "row {}: there is no point {}", row, Quote(id));
}

absl::Status ReusedRequestId(const std::string& request_id) {
  return Invalid("request_id {} was already used for a different write", Quote(request_id));
}

absl::Status WasDeleted(const std::string& name) {
  return Error(absl::StatusCode::kNotFound, "collection {} was deleted", Quote(name));
}

absl::Status IsOnlyAnAlias(const std::string& alias, const std::string& collection) {
  return Error(absl::StatusCode::kFailedPrecondition, "{} is an alias of {}; delete the alias, or that collection",
               Quote(alias), Quote(collection));
}

}  // namespace knn
