// The engine as the server calls it: from a request message to a reply with ranked ids.
#include <google/protobuf/text_format.h>

#include <algorithm>
#include <deque>
#include <optional>

#include "core/collection/write.h"
#include "core/data/point_messages.h"
#include "core/features/spec.h"
#include "core/parallel/parallel_for.h"
#include "knn/v1/limits.h"
#include "server/answers.h"
#include "tests/bench/driver.h"

namespace knn::bench {
namespace {

// Passes each pair whose value is not 0 to `add`, and counts it for its row.
void AddEntries(std::span<const float> pairs, size_t width, auto& batch, const auto& add) {
  batch.mutable_counts()->Resize(pairs.size() / width, 0);
  for (size_t i = 0; i < pairs.size(); i += 2) {
    if (pairs[i + 1] == 0) continue;
    add(pairs[i], pairs[i + 1]);
    batch.set_counts(i / width, batch.counts(i / width) + 1);
  }
}

// Rows [first, last) of a matrix. A bit is a value of 0 or 1, and a sparse row is pairs of an index and a value.
// So is a set, whose tokens are the indices in decimal.
v1::Features FeaturesOf(const Schema& schema, std::span<const float> matrix, size_t width, size_t first, size_t last) {
  const std::span<const float> values = matrix.subspan(first * width, (last - first) * width);
  v1::Features features;
  if (schema.spec().has_vector()) {
    features.mutable_vectors()->set_dimensions(width);
    features.mutable_vectors()->mutable_values()->Add(values.begin(), values.end());
  } else if (schema.spec().has_bits()) {
    features.mutable_bit_vectors()->set_length(width);
    std::string& packed =
        features.mutable_bit_vectors()->mutable_packed()->assign((last - first) * PackedBytes(width), 0);
    for (size_t i = 0; i < values.size(); ++i) {
      if (values[i] != 0) packed[i / width * PackedBytes(width) + i % width / 8] |= MaskOfBit(i % width);
    }
  } else if (schema.spec().has_tokens()) {
    v1::TokenBatch& batch = *features.mutable_token_sets();
    AddEntries(values, width, batch, [&](uint32_t index, float) { batch.add_values(std::to_string(index)); });
  } else {
    v1::SparseBatch& batch = *features.mutable_sparse_vectors();
    AddEntries(values, width, batch, [&](uint32_t index, float value) {
      batch.add_indices(index);
      batch.add_values(value);
    });
  }
  return features;
}

class Engine {
 public:
  explicit Engine(const Problem& problem) : problem_(problem) { SetThreadCount(problem.threads); }

  // `batch` is the most queries in one request, or 0 for as many as the API allows. `index` is a field of v1::Index.
  double Build(size_t batch, size_t index) {
    batch_ = batch == 0 ? MostRows() : batch;
    snapshot_.reset();
    v1::CollectionSpec spec;
    google::protobuf::TextFormat::ParseFromString(problem_.spec, &spec);
    v1::Index::GetReflection()->MutableMessage(spec.mutable_index(), v1::Index::descriptor()->FindFieldByNumber(index));
    if (spec.index().has_lsh() && recall_) spec.mutable_index()->mutable_lsh()->set_recall(*recall_);
    const auto space = std::make_shared<Space>(std::make_shared<Schema>(ResolveSpec(spec).value()), v1::Fit());
    Points points = Read(space->schema(), 0, problem_.point_count());
    return Seconds([&] { snapshot_.emplace(space, std::move(points)); });
  }

  // Knn in contenders.py and KnnGraph in dials.py say what each command means.
  double Obey(const std::string& command, size_t value) {
    if (command == "choice") return snapshot_->views().front().segment().choice().index;
    if (command == "bytes") return snapshot_->views().front().segment().finder().bytes();
    if (command == "distances") return static_cast<double>(work_.distances) / work_.queries;
    if (command == "recall") {
      recall_ = value / 1000.0;
    } else if (command == "ask_recall") {
      asked_recall_ = value / 10'000.0;
    } else if (command == "replace") {
      ReplaceHalf();
    } else if (command == "filter") {
      percent_ = value;
    } else {
      throw std::invalid_argument("unknown command " + command);
    }
    return 0;
  }

  double Query(size_t k, size_t count) {
    const size_t step = std::min(batch_, limits::kHitsPerRequest / k);
    std::vector<v1::SearchRequest> requests;
    for (size_t first = 0; first < count; first += step) {
      v1::SearchRequest& request = requests.emplace_back();
      request.set_k(k);
      *request.mutable_query() =
          FeaturesOf(snapshot_->schema(), problem_.queries, problem_.dimensions, first, std::min(first + step, count));
      if (asked_recall_ > 0) request.set_recall(asked_recall_);
      if (!percent_) continue;
      request.mutable_filter()->set_attribute("n");
      request.mutable_filter()->mutable_range()->mutable_lt()->set_integer(*percent_);
      // This end changes no answer, but keeps the filter from being found in a cache.
      request.mutable_filter()->mutable_range()->mutable_gt()->set_integer(--lower_end_);
    }
    responses_ = std::vector<v1::SearchResponse>(requests.size());
    work_ = {.queries = count};
    return Seconds([&] {
      for (size_t i = 0; i < requests.size(); ++i) {
        work_.distances += Answer(*snapshot_, requests[i], responses_[i], nullptr).value().distances;
      }
    });
  }

  std::vector<uint32_t> Rows() const {
    std::vector<uint32_t> rows;
    for (const v1::SearchResponse& response : responses_) {
      size_t offset = 0;
      for (const uint32_t length : response.batch().id_lengths()) {
        rows.push_back(std::stoul(response.batch().ids().substr(offset, length)));
        offset += length;
      }
    }
    return rows;
  }

 private:
  size_t MostRows() const { return std::min(limits::kRowsPerRequest, limits::kCellsPerRequest / problem_.dimensions); }

  // In four steps, each with a merge.
  void ReplaceHalf() {
    const auto space = std::make_shared<Space>(snapshot_->space());
    const size_t third = problem_.point_count() / 3;
    const size_t built = problem_.point_count() - third;
    snapshot_.emplace(space, Read(space->schema(), 0, built));
    for (size_t step = 0; step < 4; ++step) {
      const size_t first = third * step / 4;
      const size_t end = third * (step + 1) / 4;
      snapshot_->Apply({.upserts = nullptr, .deletes = Read(space->schema(), first, end).ids});
      snapshot_->Apply(
          {.upserts = std::make_shared<Points>(Read(space->schema(), built + first, built + end)), .deletes = {}});
      snapshot_->Merge(0);
    }
  }

  Points Read(const Schema& schema, size_t begin, size_t end) const {
    std::deque<Points> parts;
    std::vector<const Points*> sources;
    std::vector<RowRef> refs;
    for (size_t first = begin; first < end; first += MostRows()) {
      const size_t last = std::min(first + MostRows(), end);
      v1::UpsertPointsRequest request;
      *request.mutable_features() = FeaturesOf(schema, problem_.points, problem_.dimensions, first, last);
      for (size_t row = first; row < last; ++row) {
        v1::Point& point = *request.add_points();
        point.set_id(AssignedId(row));
        if (percent_) (*point.mutable_attributes())["n"].set_integer(row * 37 % 100);
        refs.push_back({static_cast<uint32_t>(parts.size()), static_cast<uint32_t>(row - first)});
      }
      sources.push_back(&parts.emplace_back(ReadPoints(schema, request).value()));
    }
    return Points::Gather(schema, sources, refs);
  }

  const Problem& problem_;
  std::optional<Snapshot> snapshot_;
  size_t batch_ = 0;
  std::optional<int64_t> percent_;
  int64_t lower_end_ = 0;
  std::optional<double> recall_;
  double asked_recall_ = 0;
  QueryWork work_;
  std::vector<v1::SearchResponse> responses_;
};

}  // namespace
}  // namespace knn::bench

int main(int argc, char** argv) { return knn::bench::Drive<knn::bench::Engine>(argc, argv); }
