#include "client/cpp/write_token.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"

namespace knn::client {
namespace {

constexpr ptrdiff_t kMostKeys = 300;

}  // namespace

absl::Status WriteToken::Add(std::string_view text) {
  if (text.empty()) return absl::OkStatus();
  decltype(entries_) given;
  for (const absl::string_view entry : absl::StrSplit(absl::string_view(text.data(), text.size()), ',')) {
    const std::pair<std::string, std::string> halves = absl::StrSplit(entry, absl::MaxSplits('=', 1));
    const auto& [key, digits] = halves;
    uint64_t number = 0;
    if (key.empty() || !std::ranges::all_of(key, absl::ascii_isgraph) ||
        !std::ranges::all_of(digits, absl::ascii_isdigit) || !absl::SimpleAtoi(digits, &number)) {
      return absl::InvalidArgumentError("the write token is not of the form KEY=NUMBER,KEY=NUMBER");
    }
    given.emplace_back(key, number);
  }

  const std::scoped_lock lock(mutex_);
  bool raised = false;
  for (auto& entry : given) {
    const auto old = std::ranges::find(entries_, entry.first, &decltype(entries_)::value_type::first);
    if (old != entries_.end()) {
      if (old->second >= entry.second) continue;
      entries_.erase(old);
    }
    entries_.push_back(std::move(entry));
    raised = true;
  }
  if (!raised) return absl::OkStatus();
  if (std::ssize(entries_) > kMostKeys) entries_.erase(entries_.begin(), entries_.end() - kMostKeys);
  text_ = absl::StrJoin(entries_, ",", absl::PairFormatter("="));
  ++version_;
  return absl::OkStatus();
}

std::string WriteToken::text() const {
  const std::scoped_lock lock(mutex_);
  return text_;
}

}  // namespace knn::client
