#include "core/search/lsh/lsh_finder.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>
#include <random>
#include <utility>

#include "core/features/archive.h"
#include "core/index/blocks.h"
#include "core/parallel/cancellation.h"
#include "core/parallel/parallel_for.h"
#include "knn/v1/limits.h"

namespace knn {
namespace {

[[maybe_unused]] const bool kIsEnrolled = Archive::Enroll<LshFinder>();

}  // namespace

// One thread's queries, one after another.
class LshFinder::Prober {
 public:
  Prober(const LshFinder& finder, const Pass& pass, Effort& effort)
      : finder_(finder),
        pass_(pass),
        effort_(effort),
        lens_(finder.screen_->NewLens(pass)),
        gain_(finder.GainFor(pass)),
        unseen_(pass.mask.words(), pass.mask.words() + BlockCount(pass.rows.size())),
        sums_(finder.shape_.tables) {}

  Screen::Lens& lens() { return *lens_; }

  // Returns whether the lens then holds the query's answer.
  bool Search(size_t ask, const Hash* hashes) {
    lens_->Focus(ask);
    hashes_ = hashes;
    changes_.clear();
    for (size_t table = 0; table < sums_.size(); ++table) sums_[table] = finder_.SumOf(table, hashes);
    const size_t most = sums_.size() * finder_.plan_.probes().size();
    size_t done = 0;
    size_t needed = LookupsNeeded();
    // The steps grow, as the bound falls quickly at first.
    while (done < std::min(needed, most) && (gain_ == 0 || 2 * seen_count_ < pass_.mask.count())) {
      const size_t first_new = seen_count_;
      const size_t end = std::min({needed, most, done + std::min(4 + 2 * done, kMostLookups)});
      Gather(std::exchange(done, end), end);
      lens_->Offer(std::span(seen_).first(seen_count_).subspan(first_new));
      needed = LookupsNeeded();
    }
    effort_.lookups += done;
    effort_.distances += seen_count_;
    effort_.work += finder_.hashing_work_ + done * kLookupWork + seen_count_ * finder_.screen_->row_work();
    Forget();
    return done >= needed && std::isfinite(lens_->bound());
  }

 private:
  static constexpr size_t kMostLookups = 128;
  static constexpr size_t kEntriesAhead = 128;

  size_t LookupsNeeded() const {
    const double distance = lens_->bound();
    if (gain_ == 0) return sums_.size() * std::min<size_t>(finder_.settings_.probes(), finder_.plan_.probes().size());
    if (std::isinf(distance)) return ProbePlan::kNever;
    return finder_.plan_.LookupsFor(gain_, sums_.size(),
                                    pass_.rows.space().LengthOf(distance) / finder_.shape_.family.unit());
  }

  // Notes, for each table, what its hashes' second choices change its sum by, from the smallest margin up.
  void RankChanges() {
    const size_t count = finder_.shape_.hashes;
    std::array<int32_t, kMostPlaced> keys{};
    std::array<int32_t, kMostPlaced> places;
    changes_.resize(sums_.size() * count);
    for (size_t first = 0; first < changes_.size(); first += count) {
      for (size_t i = 0; i < count; ++i) {
        keys[i] = (std::bit_cast<int32_t>(hashes_[first + i].margin) & ~(limits::kLshHashes - 1) & INT32_MAX) | i;
      }
      KernelsFor(Norm::kL2).place({keys.data(), count}, places.data());
      for (size_t i = 0; i < count; ++i) {
        const Hash& hash = hashes_[first + i];
        changes_[first + places[i]] = (uint64_t{hash.other} - hash.value) * finder_.multipliers_[first + i];
      }
    }
  }

  // Adds the wanted rows that are new in lookups [first, end).
  void Gather(size_t first, size_t end) {
    struct Lookup {
      const HashTable* table;
      uint32_t key;
      std::span<const uint32_t> entries;
    };
    std::array<Lookup, kMostLookups> room;
    const std::span<Lookup> lookups = std::span(room).first(end - first);
    if (end > sums_.size() && changes_.empty()) RankChanges();
    for (Lookup& lookup : lookups) {
      const size_t table = first % sums_.size();
      uint64_t sum = sums_[table];
      for (uint64_t rest = finder_.plan_.probes()[first++ / sums_.size()]; rest != 0; rest &= rest - 1) {
        sum += changes_[table * finder_.shape_.hashes + std::countr_zero(rest)];
      }
      lookup = {.table = &finder_.tables_[table], .key = KeyOf(sum), .entries = {}};
      lookup.table->PrefetchSlot(lookup.key);
    }
    size_t entries = 0;
    for (Lookup& lookup : lookups) {
      lookup.entries = lookup.table->EntriesOf(lookup.key);
      knn::Prefetch(lookup.entries.first(std::min(lookup.entries.size(), kEntriesAhead)));
      entries += lookup.entries.size();
    }
    effort_.work += entries * kEntryWork;
    seen_.resize(std::max(seen_.size(), std::min(seen_count_ + entries, pass_.mask.count()) + 1));
    for (const Lookup& lookup : lookups) {
      seen_count_ += lookup.table->TakeNew(lookup.entries, lookup.key, unseen_.data(), &seen_[seen_count_]);
    }
  }

  void Forget() {
    if (seen_count_ > unseen_.size() / 8) {
      std::copy_n(pass_.mask.words(), unseen_.size(), unseen_.begin());
    } else {
      for (const uint32_t row : std::span(seen_).first(seen_count_))
        unseen_[row / RowMask::kWordRows] |= uint32_t{1} << row % RowMask::kWordRows;
    }
    seen_count_ = 0;
  }

  const LshFinder& finder_;
  const Pass& pass_;
  Effort& effort_;
  std::unique_ptr<Screen::Lens> lens_;
  double gain_;
  std::vector<uint32_t> unseen_;  // The mask's words, less the rows that this query has seen.
  Buffer<uint32_t> seen_;
  size_t seen_count_ = 0;
  const Hash* hashes_ = nullptr;
  std::vector<uint64_t> sums_;
  std::vector<uint64_t> changes_;
};

LshFinder::LshFinder(const Embedding& rows, const v1::Index::Lsh& settings, const LshShape& shape,
                     std::unique_ptr<const Screen> screen, std::unique_ptr<const Finder> exact)
    : settings_(settings),
      shape_(shape),
      plan_(shape.family, shape.hashes),
      hasher_(Hasher::Draw(shape.family, rows, shape.hashes * shape.tables, settings.seed())),
      hashing_work_(static_cast<double>(shape.hashes * shape.tables) * Hasher::WorkOf(shape.family, rows)),
      multipliers_(shape.hashes * shape.tables),
      tables_(shape.tables),
      screen_(std::move(screen)),
      exact_(std::move(exact)),
      landmarks_(rows, {}) {
  std::ranges::generate(multipliers_, std::mt19937_64(~settings.seed()));
  std::vector<Buffer<uint32_t>> keys(shape.tables, Buffer<uint32_t>(rows.size(), 0));
  const size_t axes = rows.space().axis_count();
  ParallelFor((rows.size() + tile() - 1) / tile(), 4, [&](size_t begin, size_t end) {
    Buffer<double> positions(tile() * axes);
    std::vector<Hash> hashes(tile() * multipliers_.size());
    std::vector<Query> some;
    for (size_t first = begin * tile(); first < end * tile(); first += tile()) {
      some.clear();
      for (size_t row = first; row < std::min(first + tile(), rows.size()); ++row) {
        some.push_back(rows.LocateStored(row, std::span(positions).subspan(some.size() * axes, axes)));
      }
      hasher_->Apply(some, hashes.data());
      for (size_t table = 0; table < shape.tables; ++table) {
        for (size_t i = 0; i < some.size(); ++i)
          keys[table][first + i] = KeyOf(SumOf(table, &hashes[i * multipliers_.size()]));
      }
    }
  });
  ParallelFor(shape.tables, 1, [&](size_t begin, size_t end) {
    for (size_t table = begin; table < end; ++table) tables_[table] = HashTable(std::exchange(keys[table], {}));
  });
}

uint64_t LshFinder::SumOf(size_t table, const Hash* hashes) const {
  uint64_t sum = 0;
  for (size_t i = table * shape_.hashes; i < (table + 1) * shape_.hashes; ++i) sum += hashes[i].value * multipliers_[i];
  return sum;
}

double LshFinder::GainFor(const Pass& pass) const {
  if (!pass.recall && settings_.probes() > 0) return 0;
  const double recall = pass.recall.value_or(settings_.recall());
  const double place = std::min(std::log10(static_cast<double>(pass.k)), 2.0);
  const double factor =
      place < 1 ? std::lerp(factors_[0], factors_[1], place) : std::lerp(factors_[1], factors_[2], place - 1);
  return std::max(-std::log1p(-recall), 1e-9) * factor;
}

void LshFinder::Transfer(Archive& archive) {
  archive(settings_, shape_, plan_, hasher_, hashing_work_, multipliers_, tables_, screen_, exact_, landmarks_,
          factors_);
}

void LshFinder::Propose(const Pass& pass, Workspace& workspace) const {
  if (pass.recall == 1 || IsScanned(pass.k, pass.mask.count(), pass.rows.size())) {
    workspace.effort.scans += pass.asks.size();
    return exact_->Propose(pass, workspace);
  }
  std::vector<Query> queries(pass.asks.size());
  std::ranges::transform(pass.asks, queries.begin(), &Ask::query);
  std::vector<Hash> hashes(queries.size() * multipliers_.size());
  hasher_->Apply(queries, hashes.data());
  Prober prober(*this, pass, workspace.effort);
  for (size_t i = 0; i < queries.size(); ++i) {
    const uint64_t work_before = workspace.effort.work;
    if (prober.Search(i, &hashes[i * multipliers_.size()])) {
      prober.lens().Propose(workspace);
      StopIfCancelled(workspace.effort.work - work_before);
    } else {
      ++workspace.effort.scans;
      const Ask ask{.query = queries[i], .bound = prober.lens().bound()};
      exact_->Propose({.rows = pass.rows, .mask = pass.mask, .k = pass.k, .asks = {&ask, 1}}, workspace);
    }
  }
}

size_t LshFinder::table_bytes() const {
  size_t total = hasher_->bytes() + BytesOf(multipliers_);
  for (const HashTable& table : tables_) total += table.bytes();
  return total;
}

}  // namespace knn
