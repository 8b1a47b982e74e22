#include "client/cli/commands/repeat_finder.h"

#include <algorithm>
#include <bit>
#include <functional>
#include <numeric>
#include <queue>

#include "absl/hash/hash.h"

namespace knn::cli {

// Reads a sorted run: the entries that it is given, and then some bytes of a file, a block at a time.
class RepeatFinder::Run {
 public:
  explicit Run(std::vector<Entry> entries) : block_(std::move(entries)) {}
  Run(const ScratchFile& file, uint64_t offset, size_t count) : file_(&file), offset_(offset), unread_(count) {}

  std::optional<Entry> Next() {
    if (next_ == block_.size()) {
      if (unread_ == 0) return std::nullopt;
      block_.resize(std::min(unread_, kBlockLength));
      const std::span bytes(reinterpret_cast<char*>(block_.data()), block_.size() * sizeof(Entry));
      file_->Read(offset_, bytes);
      offset_ += bytes.size();
      unread_ -= block_.size();
      next_ = 0;
    }
    return block_[next_++];
  }

 private:
  static constexpr size_t kBlockLength = 128;

  std::vector<Entry> block_;
  size_t next_ = 0;
  const ScratchFile* file_ = nullptr;
  uint64_t offset_ = 0;
  size_t unread_ = 0;
};

void RepeatFinder::Add(std::string_view text, size_t place) {
  if (entries_.size() == run_length_) Spill();
  entries_.push_back({std::hash<std::string_view>()(text), absl::Hash<std::string_view>()(text), place});
}

// Hashes are uniform, so their first bits deal them into buckets of a few each.
void RepeatFinder::Sort() {
  const int bits = std::bit_width(entries_.size() / 2 | 1);
  const auto bucket = [&](const Entry& entry) { return entry.high >> (64 - bits); };
  std::vector<uint32_t> starts((size_t{1} << bits) + 1);
  for (const Entry& entry : entries_) ++starts[bucket(entry)];
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  std::vector<Entry> sorted(entries_.size());
  for (const Entry& entry : entries_) sorted[--starts[bucket(entry)]] = entry;
  for (size_t i = 1; i < starts.size(); ++i) {
    if (starts[i] - starts[i - 1] > 1) std::sort(sorted.begin() + starts[i - 1], sorted.begin() + starts[i]);
  }
  entries_.swap(sorted);
}

void RepeatFinder::Spill() {
  Sort();
  if (!spilled_) spilled_.emplace("the ids");
  spilled_->Append({reinterpret_cast<const char*>(entries_.data()), entries_.size() * sizeof(Entry)});
  entries_.clear();
}

std::optional<RepeatFinder::Repeat> RepeatFinder::Finish() {
  Sort();
  std::vector<Run> runs;
  runs.emplace_back(std::move(entries_));
  for (uint64_t offset = 0; spilled_ && offset < spilled_->size(); offset += run_length_ * sizeof(Entry)) {
    runs.emplace_back(*spilled_, offset, run_length_);
  }
  using Head = std::pair<Entry, Run*>;
  std::priority_queue<Head, std::vector<Head>, std::greater<>> heads;
  const auto advance = [&](Run& run) {
    if (const std::optional<Entry> entry = run.Next()) heads.emplace(*entry, &run);
  };
  std::ranges::for_each(runs, advance);

  std::optional<Repeat> earliest;
  for (std::optional<Entry> last; !heads.empty();) {
    const auto [entry, run] = heads.top();
    heads.pop();
    advance(*run);
    const bool repeats = last && last->high == entry.high && last->low == entry.low;
    if (repeats && (!earliest || entry.place < earliest->second_place)) earliest = {last->place, entry.place};
    last = entry;
  }
  return earliest;
}

}  // namespace knn::cli
