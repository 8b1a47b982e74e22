// The engine as the server calls it: from a request message to a reply with ranked ids.
#include <algorithm>
#include <optional>

#include "core/collection/write.h"
#include "core/features/spec.h"
#include "core/parallel/parallel_for.h"
#include "knn/v1/limits.h"
#include "server/answers.h"
#include "tests/bench/driver.h"

namespace knn::bench {
namespace {

class Engine {
 public:
  explicit Engine(const Problem& problem) : problem_(problem) { SetThreadCount(problem.threads); }

  // `batch` is the most queries in one request, or 0 for as many as the API allows. `index` is a field of v1::Index.
  double Build(size_t batch, size_t index) {
    batch_ = batch == 0 ? limits::kRowsPerRequest : batch;
    snapshot_.reset();
    v1::CollectionSpec spec;
    spec.mutable_vector()->set_dimensions(problem_.dimensions);
    v1::Index::GetReflection()->MutableMessage(spec.mutable_index(), v1::Index::descriptor()->FindFieldByNumber(index));
    const auto space = std::make_shared<Space>(std::make_shared<Schema>(ResolveSpec(spec).value()), v1::Fit());
    Points points(space->schema());
    points.rows.size = problem_.point_count();
    points.rows.vectors.assign(problem_.points.begin(), problem_.points.end());
    points.labels.codes.assign(points.size(), CodedColumn::kMissing);
    for (size_t row = 0; row < points.size(); ++row) points.ids.push_back(AssignedId(row));
    return Seconds([&] { snapshot_.emplace(space, std::move(points)); });
  }

  double Query(size_t k, size_t count) {
    const size_t step = std::min(batch_, limits::kHitsPerRequest / k);
    std::vector<v1::SearchRequest> requests;
    for (size_t first = 0; first < count; first += step) {
      v1::SearchRequest& request = requests.emplace_back();
      request.set_k(k);
      v1::VectorBatch& vectors = *request.mutable_query()->mutable_vectors();
      vectors.set_dimensions(problem_.dimensions);
      vectors.mutable_values()->Add(problem_.queries.begin() + first * problem_.dimensions,
                                    problem_.queries.begin() + std::min(first + step, count) * problem_.dimensions);
    }
    responses_ = std::vector<v1::SearchResponse>(requests.size());
    return Seconds([&] {
      for (size_t i = 0; i < requests.size(); ++i) Answer(*snapshot_, requests[i], responses_[i], nullptr).value();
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
  const Problem& problem_;
  std::optional<Snapshot> snapshot_;
  size_t batch_ = 0;
  std::vector<v1::SearchResponse> responses_;
};

}  // namespace
}  // namespace knn::bench

int main(int argc, char** argv) { return knn::bench::Drive<knn::bench::Engine>(argc, argv); }
