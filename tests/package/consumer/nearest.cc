#include "nearest.h"

#include <knn/batches.h>
#include <knn/client.h>

std::string NearestSpecies(const std::string& address) {
  const knn::client::Client client({.address = address, .timeout = absl::Seconds(30)});
  knn::v1::ClassifyRequest request;
  request.set_collection("penguins");
  *request.mutable_query() = knn::client::Row({{"island", "Dream"}, {"bill_length_mm", 37.3}, {"body_mass_g", 3000.0}});
  const absl::StatusOr<knn::v1::ClassifyResponse> reply = client.Classify(request);
  return reply.ok() ? reply->label() : reply.status().ToString();
}
