#include "client/cli/text/names.h"

#include <unicode/bytestream.h>
#include <unicode/normalizer2.h>

#include <utility>

#include "client/cli/text/message.h"

namespace knn::cli {

std::string Fold(std::string_view text) {
  UErrorCode error = U_ZERO_ERROR;
  const icu::Normalizer2* folder = icu::Normalizer2::getNFKCCasefoldInstance(error);
  if (U_FAILURE(error)) Fail("cannot load Unicode's tables: ", u_errorName(error));
  std::string folded;
  icu::StringByteSink<std::string> sink(&folded);
  folder->normalizeUTF8(0, icu::StringPiece(text.data(), static_cast<int32_t>(text.size())), sink, nullptr, error);
  return folded;
}

ColumnNames::ColumnNames(std::string owner, std::vector<std::string> names)
    : owner_(std::move(owner)), names_(std::move(names)), taken_(names_.size()) {
  for (size_t column = 0; column < size(); ++column) {
    if (!names_[column].empty()) by_folded_name_.emplace(Fold(names_[column]), column);
  }
}

std::optional<size_t> ColumnNames::Find(const std::string& name) const {
  std::vector<size_t> exact;
  std::vector<size_t> alike;
  for (auto [entry, end] = by_folded_name_.equal_range(Fold(name)); entry != end; ++entry) {
    if (names_[entry->second] == name) exact.push_back(entry->second);
    if (!taken_[entry->second]) alike.push_back(entry->second);
  }
  const std::vector<size_t>& found = exact.empty() ? alike : exact;
  if (found.size() > 1) {
    Fail(owner_, ": columns ", found[0] + 1, " and ", found[1] + 1, " are both called ", Quoted(name), "; rename one");
  }
  return found.empty() ? std::nullopt : std::optional(found[0]);
}

std::optional<size_t> ColumnNames::Take(const std::string& name) {
  const std::optional<size_t> column = Find(name);
  if (!column) return std::nullopt;
  if (taken_[*column]) Fail(owner_, ": column ", Quoted(name), " is given two roles");
  taken_[*column] = true;
  return column;
}

size_t ColumnNames::Require(const std::string& name) {
  if (const std::optional<size_t> column = Take(name)) return *column;
  std::vector<std::string> known;
  for (const std::string& other : names_) {
    if (other.empty()) continue;
    if (Fold(other) == Fold(name)) Fail(owner_, ": column ", Quoted(other), " is given two roles");
    known.push_back(Quoted(other));
  }
  Fail(owner_, " has no column ", Quoted(name), "; its columns are ", List(known));
}

std::optional<size_t> ColumnNames::TakeIfFree(const std::string& name) {
  const std::optional<size_t> column = Find(name);
  return column && !taken_[*column] ? Take(name) : std::nullopt;
}

std::vector<size_t> ColumnNames::Free() const {
  std::vector<size_t> free;
  for (size_t column = 0; column < size(); ++column) {
    if (!taken_[column] && !names_[column].empty()) free.push_back(column);
  }
  return free;
}

}  // namespace knn::cli
