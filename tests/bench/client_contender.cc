// The C++ client as a program calls it: from arrays in memory, through a server, to a whole reply.
#include <optional>

#include "absl/strings/str_cat.h"
#include "client/cpp/batches.h"
#include "client/cpp/client.h"
#include "tests/bench/driver.h"

namespace knn::bench {
namespace {

constexpr const char* kCollection = "bench";

class Caller {
 public:
  explicit Caller(const Problem& problem) : problem_(problem) {
    for (size_t row = 0; row < problem.point_count(); ++row) {
      ids_.push_back(absl::StrCat(row));
      labels_.push_back(absl::StrCat("class ", row % 10));
    }
  }

  // The only command is "port", which says where on this machine the server is.
  double Obey(const std::string& /*command*/, size_t port) {
    client_.emplace(client::Options{.address = absl::StrCat("127.0.0.1:", port)});
    return 0;
  }

  // Stores the points in a collection that exists, with ids and labels if `labeled` is not 0.
  double Build(size_t labeled, size_t /*unused*/) {
    return Seconds([&] {
      v1::UpsertPointsRequest request;
      request.set_collection(kCollection);
      for (size_t row = 0; labeled != 0 && row < ids_.size(); ++row) {
        v1::Point& point = *request.add_points();
        point.set_id(ids_[row]);
        point.set_label(labels_[row]);
      }
      client_.value().UpsertPoints(std::move(request), problem_.points, problem_.dimensions).value();
    });
  }

  double Query(size_t k, size_t count) {
    return Seconds([&] {
      v1::SearchRequest request;
      request.set_collection(kCollection);
      request.set_k(k);
      *request.mutable_query() =
          client::Vectors(std::span(problem_.queries).first(count * problem_.dimensions), problem_.dimensions);
      reply_ = client_.value().Search(std::move(request)).value();
    });
  }

  std::vector<uint32_t> Rows() const {
    std::vector<uint32_t> rows;
    for (client::NeighborReader reader(reply_.batch()); !reader.done();) {
      for (const client::Hit& hit : reader.Next()) rows.push_back(std::stoul(std::string(hit.id)));
    }
    return rows;
  }

 private:
  const Problem& problem_;
  std::vector<std::string> ids_;
  std::vector<std::string> labels_;
  std::optional<client::Client> client_;
  v1::SearchResponse reply_;
};

}  // namespace
}  // namespace knn::bench

int main(int argc, char** argv) { return knn::bench::Drive<knn::bench::Caller>(argc, argv); }
