#include "core/index/postings.h"

#include <algorithm>
#include <utility>

namespace knn {
namespace {

absl::string_view TokenOf(const SparseRows& rows, size_t entry) {
  const std::string_view token = rows.tokens[entry];
  return {token.data(), token.size()};
}

template <typename Map, typename Key>
std::optional<uint32_t> Lookup(const Map& map, Key key) {
  const auto found = map.find(key);
  return found == map.end() ? std::nullopt : std::optional(found->second);
}

}  // namespace

Postings::Postings(const SparseRows& rows, absl::FunctionRef<float(size_t, size_t)> weight_of)
    : postings_(rows.entry_count()) {
  Buffer<uint32_t> term_of(rows.entry_count());
  for (size_t entry = 0; entry < term_of.size(); ++entry) {
    term_of[entry] = rows.indices.empty() ? by_token_.try_emplace(TokenOf(rows, entry), terms_.size()).first->second
                                          : by_index_.try_emplace(rows.indices[entry], terms_.size()).first->second;
    if (term_of[entry] == terms_.size()) terms_.push_back({});
    ++terms_[term_of[entry]].end;
  }
  // Each list starts out empty, at its place.
  for (size_t total = 0; Term & term : terms_) total += std::exchange(term.end, total);
  for (uint32_t row = 0; row < rows.ends.size(); ++row) {
    for (size_t entry = rows.begin(row); entry < rows.end(row); ++entry) {
      Term& term = terms_[term_of[entry]];
      const float weight = weight_of(row, entry);
      postings_[term.end++] = {row, weight};
      term.lowest = std::min(term.lowest, weight);
      term.highest = std::max(term.highest, weight);
    }
  }
}

std::optional<Postings::List> Postings::Find(const SparseRows& rows, size_t entry) const {
  const std::optional<uint32_t> number =
      rows.indices.empty() ? Lookup(by_token_, TokenOf(rows, entry)) : Lookup(by_index_, rows.indices[entry]);
  if (!number) return std::nullopt;
  const Term& term = terms_[*number];
  return List{.postings = std::span(postings_).first(term.end).subspan(*number == 0 ? 0 : terms_[*number - 1].end),
              .lowest = term.lowest,
              .highest = term.highest};
}

size_t Postings::bytes() const {
  return by_index_.capacity() * sizeof(*by_index_.begin()) + by_token_.capacity() * sizeof(*by_token_.begin()) +
         BytesOf(terms_) + BytesOf(postings_);
}

}  // namespace knn
