#include "core/search/footprint.h"

#include <algorithm>
#include <cmath>

#include "core/features/projector.h"
#include "knn/v1/limits.h"

namespace knn {
namespace {

// A row's offsets, weight, label, ranks and bits in masks; and what a build holds to order, split or number it.
constexpr double kRowBytes = 40;
constexpr double kRowBuildBytes = 64;
// Principal components are fitted on so many rows, of up to so many axes.
constexpr double kSampled = 4096;
constexpr uint64_t kTermsPerSample = 32;
constexpr double kTermBytes = 128;
// The most that LSH picks by itself.
constexpr double kChosenTables = 384;

// The bytes of an index once it is built, and the most at any time before.
struct Cost {
  double kept = 0;
  double peak = 0;
};

// Floats in a tree. While they are built there is another copy to build from, and under auto a rival's.
Cost ExactCost(const Schema& schema, double rows, double axes) {
  const v1::Index& index = schema.spec().index();
  const double floats = 4 * axes * rows;
  const double kept = std::max(1.125 * floats, schema.spec().metric().has_dot() ? 96 * rows : 0);
  const double sample = 12 * std::min(rows, kSampled) * std::min(axes, kSampled);
  return {.kept = kept, .peak = kept + floats * (index.has_auto_() || index.has_flat() ? 2 : 1.5) + sample};
}

// Codes, floats to walk on, and links, which have slots to spare while they are made.
Cost GraphCost(const Schema& schema, double rows, double axes) {
  const double links = (schema.spec().metric().has_dot() ? 6.0 : 4.0) * schema.spec().index().graph().degree() * rows;
  const Cost floats = ExactCost(schema, rows, axes + 16);
  const double codes = (axes + 96) * rows;
  return {.kept = floats.kept + codes + links, .peak = floats.peak + codes + 3 * links};
}

// The tables, the hash functions and the screen, beside the exact index.
double LshBytes(const v1::Index::Lsh& lsh, double rows, double axes) {
  const double tables = lsh.tables() > 0 ? lsh.tables() : kChosenTables;
  const double hashes = lsh.hashes() > 0 ? lsh.hashes() : limits::kLshHashes;
  return std::min<double>(8 * tables * rows, limits::kLshBytes) +
         std::min<double>(4 * hashes * tables * (axes + 16), limits::kLshFunctionBytes) + 2 * (axes + 96) * rows;
}

size_t BytesOfTexts(const TextColumn& texts) { return texts.text_bytes() + sizeof(size_t) * texts.size(); }

}  // namespace

Census::Census(const Space& space) : space_(space), unseen_(space.schema().nominal_features().size()) {}

Census::Census(const Snapshot& snapshot) : Census(snapshot.space()) {
  for (const SegmentView& view : snapshot.views()) {
    const Segment& segment = view.segment();
    Count(segment.points(), view.live().count());
    const size_t tables = segment.choice().lsh ? segment.choice().lsh->table_bytes() : 0;
    const double live_share = static_cast<double>(view.live().count()) / static_cast<double>(segment.size());
    if (snapshot.schema().is_sparse())
      posting_bytes_ += live_share * static_cast<double>(segment.finder().bytes() - tables);
  }
  slack_ = std::max(static_cast<double>(snapshot.bytes()) - static_cast<double>(footprint().kept), 0.0);
}

void Census::Add(const Points& points) {
  Count(points, points.size());
  const SparseRows& sparse = points.rows.sparse;
  for (size_t entry = 0; entry < sparse.entry_count(); ++entry) {
    if (const uint64_t hash = sparse.HashOf(entry); hash % kTermsPerSample == 0) sampled_terms_.insert(hash);
  }
  posting_bytes_ += 8 * static_cast<double>(sparse.entry_count());
}

void Census::Add(std::span<const v1::PointUpdate> updates) {
  if (rows_ == 0) return;
  const double growth = 1 + std::min(static_cast<double>(updates.size()) / rows_, 1.0);
  for (double* total : {&rows_, &point_bytes_, &string_bytes_, &attribute_bytes_, &entries_, &posting_bytes_})
    *total *= growth;
  for (const v1::PointUpdate& update : updates) {
    attribute_bytes_ += static_cast<double>(update.ByteSizeLong());
    has_targets_ |= !update.targets().empty();
  }
}

// By sizes and not capacities, which a build does not keep.
void Census::Count(const Points& points, size_t live) {
  if (live == 0) return;
  const Rows& rows = points.rows;
  const SparseRows& sparse = rows.sparse;
  size_t bytes = points.ids.text_bytes() + BytesOfTexts(points.labels.dictionary) + BytesOfTexts(rows.strings) +
                 4 * (rows.vectors.size() + sparse.indices.size() + sparse.values.size()) +
                 8 * (rows.numbers.size() + sparse.ends.size()) + BytesOfTexts(sparse.tokens);
  for (size_t slot = 0; slot < unseen_.size(); ++slot) {
    const TextColumn& dictionary = rows.categories[slot].dictionary;
    bytes += 4 * rows.size + BytesOfTexts(dictionary);
    for (size_t code = 0; code < dictionary.size() && unseen_[slot].size() < limits::kCategories; ++code) {
      if (space_.AxisOf(slot, dictionary[code]) == Space::kNoAxis && !unseen_[slot].contains(dictionary[code]))
        unseen_[slot].emplace(dictionary[code]);
    }
  }
  const auto live_part = [&](size_t total) {
    return static_cast<double>(total) * static_cast<double>(live) / static_cast<double>(points.size());
  };
  rows_ += static_cast<double>(live);
  point_bytes_ += live_part(bytes);
  string_bytes_ += live_part(rows.strings.text_bytes());
  attribute_bytes_ += live_part(points.attributes.text_bytes());
  entries_ += live_part(sparse.entry_count());
  has_targets_ |= !points.targets.empty();
}

Footprint Census::footprint() const {
  const v1::Fit& fit = space_.fit();
  return Estimate(space_.schema(), fit.has_projection() ? ComponentCount(fit.projection()) : 0, !fit.frozen());
}

Footprint Census::FootprintUnder(const Schema& schema, size_t components) const {
  return Estimate(schema, components, /*refits=*/true);
}

// Words of bits count as axes.
double Census::AxisCount(const Schema& schema, bool refits) const {
  if (schema.length() > 0) return string_bytes_ / rows_ / 4 + (schema.spec().has_text() ? 16 : 1);
  if (schema.spec().metric().has_hamming()) {
    const auto features = static_cast<double>(schema.feature_count());
    return std::ceil(features / 32) * (std::log2(rows_ * features) + 2);
  }
  size_t categories = 0;
  for (size_t slot = 0; slot < unseen_.size(); ++slot) {
    const v1::Fit& fit = space_.fit();
    const size_t fitted = fit.features().empty() ? 0 : fit.features(schema.nominal_features()[slot]).categories_size();
    categories += fitted + (refits ? unseen_[slot].size() : 0);
  }
  return static_cast<double>(schema.feature_count() + std::min(categories, limits::kTotalCategories) + 1);
}

Footprint Census::Estimate(const Schema& schema, size_t components, bool refits) const {
  if (rows_ == 0) return Footprint::OfNothing();
  const v1::Index& index = schema.spec().index();
  const double axes = components > 0 ? static_cast<double>(components + 1) : AxisCount(schema, refits);
  const double rows = std::ceil(rows_ / kBlockRows) * kBlockRows;
  // One point with targets gives every other their room.
  const size_t doubles = (has_targets_ ? schema.target_count() : 0) + components;
  const double points = point_bytes_ + attribute_bytes_ + rows_ * (kRowBytes + 8 * static_cast<double>(doubles));

  Cost cost = index.has_graph() ? GraphCost(schema, rows, axes) : ExactCost(schema, rows, axes);
  if (schema.is_sparse()) {
    cost.kept = posting_bytes_ + kTermBytes * static_cast<double>(kTermsPerSample * sampled_terms_.size()) + 16 * rows;
    cost.peak = 1.5 * cost.kept + 4 * entries_;
  }
  if (schema.spec().metric().has_hamming()) {
    // Each distinct number has a code, in each index that is tried.
    const double codes = 48 * rows_ * static_cast<double>(schema.number_features().size());
    cost = {.kept = cost.kept + codes, .peak = cost.peak + 3 * codes};
  }
  if (index.has_lsh()) {
    const double tables = LshBytes(index.lsh(), rows, axes) + 4 * entries_;
    cost = {.kept = cost.kept + tables, .peak = cost.peak + tables + points};
  }
  // The first filter on an attribute indexes them all.
  const double filters = std::min(8 * attribute_bytes_, attribute_bytes_ + 4096 * rows_);

  // A build gathers the points, makes the index, and gathers them again in its order.
  return {.kept = Footprint::OfNothing().kept + static_cast<size_t>(filters + points + cost.kept + slack_),
          .build = static_cast<size_t>(points + kRowBuildBytes * rows + std::max(cost.peak, points + cost.kept))};
}

}  // namespace knn
