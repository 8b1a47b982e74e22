// Stores three labelled vectors, classifies a fourth, and deletes the collection. Usage: knn_example [HOST:PORT]
#include <knn/batches.h>
#include <knn/client.h>

#include <iostream>
#include <vector>

namespace {

absl::StatusOr<knn::v1::ClassifyResponse> StoreAndClassify(const knn::client::Client& client) {
  knn::v1::UpsertPointsRequest points;
  points.set_collection("fruit");
  *points.mutable_features() = knn::client::Vectors(std::vector<float>{7, 7, 8, 7, 3, 18}, /*dimensions=*/2);
  for (const char* label : {"apple", "apple", "banana"}) points.add_points()->set_label(label);
  if (const auto stored = client.UpsertPoints(points); !stored.ok()) return stored.status();

  knn::v1::ClassifyRequest query;
  query.set_collection("fruit");
  query.set_k(1);
  *query.mutable_query() = knn::client::Vector(std::vector<float>{4, 16});
  return client.Classify(query);
}

int Fail(const absl::Status& status) {
  std::cerr << status << '\n';
  return 1;
}

}  // namespace

int main(int argc, char** argv) {
  const knn::client::Client client({.address = argc > 1 ? argv[1] : "127.0.0.1:7560", .timeout = absl::Seconds(30)});

  knn::v1::CollectionSpec spec;
  spec.mutable_vector()->set_dimensions(2);
  if (const auto made = client.CreateCollection("fruit", spec); !made.ok()) return Fail(made.status());

  const auto reply = StoreAndClassify(client);
  const absl::Status deleted = client.DeleteCollection("fruit");
  if (!reply.ok()) return Fail(reply.status());
  std::cout << reply->label() << '\n';
  return deleted.ok() ? 0 : Fail(deleted);
}
