#include "core/search/graph/atlas.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <utility>

namespace knn {
namespace {

constexpr size_t kLongestPrefix = 256;
constexpr size_t kExamQueries = 128;
constexpr size_t kExamK = 10;
constexpr double kPrefixFidelity = 0.98;
// The next form after the longest prefix is far larger.
constexpr double kLongestPrefixFidelity = 0.96;
constexpr double kCodeFidelity = 0.99;
// A prefix ends with the length of all that it leaves out, as if that pointed the same way in every row. Between
// neighbours the cosine is nearer to this.
constexpr float kRestCosine = 0.45F;

// Onto the longest prefix that would save a quarter of the codes, if there is one.
std::optional<Coding::Projected> FitProjection(const Coding& coding) {
  const size_t size = std::min(kLongestPrefix, coding.frame().axes() * 3 / 4 / kCacheLine * kCacheLine);
  return size > 0 && coding.CanProject() ? std::optional(coding.FitProjection(size)) : std::nullopt;
}

}  // namespace

Atlas::Atlas(const Embedding& rows, const Nodes& nodes) : Atlas(rows, nodes, Coding(rows)) {}

Atlas::Atlas(const Embedding& rows, const Nodes& nodes, const Coding& coding)
    : Atlas(rows, nodes, coding, FitProjection(coding)) {}

Atlas::Atlas(const Embedding& rows, const Nodes& nodes, const Coding& coding,
             std::optional<Coding::Projected> projected)
    : codes_{.frame = coding.frame(), .full = coding.Encode(projected ? &*projected : nullptr).InOrder(nodes.firsts)} {
  const size_t axes = codes_.frame.axes();
  const size_t float_stride = (axes + 15) / 16 * 16;
  if (float_stride * sizeof(float) > PaddedAxes(axes)) {
    std::vector<uint32_t> asked(kExamQueries);
    std::iota(asked.begin(), asked.end(), nodes.firsts.size() / 2);
    const Exam exam(codes_, rows, nodes.firsts, std::move(asked), kExamK);
    for (size_t size = kCacheLine; projected && size <= projected->projection.size(); size += kCacheLine) {
      UsePrefixes(
          {.projection = projected->projection, .table = coding.EncodePrefixes(*projected, size, nodes.firsts)});
      if (Fidelity(exam) >= (size < projected->projection.size() ? kPrefixFidelity : kLongestPrefixFidelity)) return;
    }
    codes_.prefixes.reset();
    directions_.reset();
    if (Fidelity(exam) >= kCodeFidelity) return;
  }
  floats_ = coding.Copy(nodes.firsts, float_stride);
}

void Atlas::UsePrefixes(CodedRows::Prefixes prefixes) {
  prefixes.projection.Shorten(prefixes.table.quantizer().axes());
  const Matrix directions = prefixes.projection.directions();
  codes_.prefixes = std::move(prefixes);
  directions_.emplace(Quantizer(Norm::kDot, codes_.frame.axes(), 0, {}), directions.size());
  for (size_t row = 0; row < directions.size(); ++row) directions_->Set(row, directions.row(row), 0);
}

void Atlas::Reorder(std::span<const uint32_t> order) {
  codes_.full = codes_.full.InOrder(order);
  if (codes_.prefixes) codes_.prefixes->table = codes_.prefixes->table.InOrder(order);
  if (!floats_) return;
  const Matrix before = *floats_;
  for (size_t node = 0; node < order.size(); ++node) {
    std::copy_n(before.row(order[node]), before.axes, &floats_->values[node * before.axes]);
  }
}

NodeTable Atlas::table() const {
  if (floats_) return {codes_.frame.ruler().norm, *floats_};
  return NodeTable(codes_.prefixes ? codes_.prefixes->table : codes_.full);
}

Buffer<float> Atlas::Project(const CodedQueries& queries, size_t count) const {
  // A query's step has the sign and the factor of its product in a score.
  const float factor = codes_.frame.ruler().norm == Norm::kDot ? -1 : -2;
  const NodeTable directions(*directions_);
  Buffer<float> parts(count * directions.size());
  Buffer<float> room;
  // So few directions stay in the nearest cache while every query meets them.
  std::array<uint32_t, 16> some;
  for (size_t first = 0; first < directions.size(); first += some.size()) {
    std::iota(some.begin(), some.end(), first);
    for (size_t i = 0; i < count; ++i) {
      Sight product = directions.SightOf(queries.full(i), nullptr);
      product.coded = {.step = product.coded.step / factor};
      std::ranges::copy(directions.Score(product, some, room), &parts[i * directions.size() + first]);
    }
  }
  return parts;
}

std::vector<Sight> Atlas::SightsOf(const CodedQueries& queries, size_t count, Buffer<uint32_t>& room) const {
  const NodeTable nodes = table();
  std::vector<Sight> sights(count);
  if (!directions_) {
    for (size_t i = 0; i < count; ++i) sights[i] = nodes.SightOf(queries.full(i), queries.values(i));
    return sights;
  }
  const size_t size = directions_->size();
  Buffer<float> parts = Project(queries, count);
  room.resize(count * size / 4);
  for (size_t i = 0; i < count; ++i) {
    const double bias = queries.full(i).coded.bias;
    const double left =
        (codes_.frame.ruler().norm == Norm::kDot ? bias * bias : bias) - SquaredLength({&parts[i * size], size - 1});
    parts[(i + 1) * size - 1] = static_cast<float>(std::sqrt(std::max(left, 0.0)));
    CodeProbe prefix;
    codes_.prefixes->table.quantizer().EncodeQuery(&parts[i * size], 0, &room[i * size / 4], prefix);
    sights[i] = nodes.SightOf(prefix, nullptr);
  }
  return sights;
}

Sight Atlas::Refine(const NodeTable& table, const Sight& sight, Buffer<uint32_t>& room) const {
  return directions_ ? table.Scale(sight, directions_->size() - 1, kRestCosine, room) : sight;
}

double Atlas::Fidelity(const Exam& exam) const {
  const NodeTable nodes = table();
  std::vector<uint32_t> all(nodes.size());
  std::iota(all.begin(), all.end(), 0);
  std::vector<double> recalls(exam.asks().size());
  CodedQueries queries(codes_, recalls.size());
  queries.Encode(exam.asks());
  Buffer<uint32_t> prefixes;
  const std::vector<Sight> sights = SightsOf(queries, recalls.size(), prefixes);
  ParallelFor(recalls.size(), 1, [&](size_t begin, size_t end) {
    Buffer<uint32_t> words;
    Buffer<float> room;
    std::vector<uint32_t> places;
    for (size_t i = begin; i < end; ++i) {
      const std::span<const float> scores = nodes.Score(Refine(nodes, sights[i], words), all, room);
      std::array<uint32_t, 2 * kExamK + 1> first;  // With the query's own node.
      std::ranges::partial_sort_copy(all, first, [&](uint32_t a, uint32_t b) { return scores[a] < scores[b]; });
      exam.Mark(i, first, places);
      recalls[i] = RecallOf(places, kExamK);
    }
  });
  return std::reduce(recalls.begin(), recalls.end()) / static_cast<double>(recalls.size());
}

}  // namespace knn
