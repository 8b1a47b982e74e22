#pragma once

#include <curl/curl.h>

#include <memory>
#include <string>
#include <vector>

#include "client/cpp/client.h"
#include "tests/harness/knnd.h"
#include "tests/support/messages.h"
#include "tests/support/oracle.h"

namespace knn::testing {

// A real server, with a client and shorthands for its collection "c".
class ServerFixture {
 protected:
  explicit ServerFixture(std::vector<std::string> arguments = {}) : server_(std::move(arguments)) {}

  void Create(const v1::CollectionSpec& spec) { Must(client_.CreateCollection("c", spec).status()); }

  absl::StatusOr<v1::UpsertPointsResponse> TryUpsert(const std::vector<v1::Point>& points,
                                                     const std::string& request_id = "") {
    v1::UpsertPointsRequest request;
    request.set_collection("c");
    request.set_request_id(request_id);
    request.mutable_points()->Add(points.begin(), points.end());
    return client_.UpsertPoints(request);
  }
  void Upsert(const std::vector<v1::Point>& points) { Must(TryUpsert(points).status()); }
  void Settle() { Must(client_.WaitCollection("c").status()); }
  uint64_t Count() { return client_.GetCollection("c").value().point_count(); }

  // `fields` is the rest of the request, in text format.
  template <typename Request>
  static Request Ask(const v1::Point& query, const std::string& fields) {
    Request request = Text{"collection: 'c' " + fields};
    *request.mutable_query() = FeaturesOf(query);
    return request;
  }

  std::vector<Hit> Search(const v1::Point& query, size_t k) {
    return HitsOf(client_.Search(Ask<v1::SearchRequest>(query, "k: " + std::to_string(k))).value());
  }

  static std::vector<Hit> HitsOf(const v1::SearchResponse& response) {
    std::vector<Hit> hits;
    for (const v1::Neighbor& neighbor : response.neighbors()) hits.push_back({neighbor.id(), neighbor.distance()});
    return hits;
  }

  std::string Scrape() const {
    const std::unique_ptr<CURL, void (*)(CURL*)> curl(curl_easy_init(), curl_easy_cleanup);
    std::string body;
    curl_easy_setopt(curl.get(), CURLOPT_URL, ("http://" + server_.metrics_address() + "/metrics").c_str());
    curl_easy_setopt(curl.get(), CURLOPT_PROXY, "");
    curl_easy_setopt(curl.get(), CURLOPT_WRITEDATA, &body);
    curl_easy_setopt(
        curl.get(), CURLOPT_WRITEFUNCTION, +[](char* data, size_t size, size_t count, void* out) {
          static_cast<std::string*>(out)->append(data, size * count);
          return size * count;
        });
    EXPECT_EQ(curl_easy_perform(curl.get()), CURLE_OK);
    return body;
  }

  Knnd server_;
  client::Client client_{{.address = server_.address()}};
};

}  // namespace knn::testing
