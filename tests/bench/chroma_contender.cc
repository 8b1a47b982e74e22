// Chroma's clients: JSON over HTTP, on connections that are kept.
#include <curl/curl.h>

#include <array>
#include <memory>
#include <nlohmann/json.hpp>

#include "tests/bench/crowd.h"

namespace knn::bench {
namespace {

class Connection {
 public:
  explicit Connection(const std::string& port)
      : base_("http://127.0.0.1:" + port + "/api/v2/tenants/default_tenant/databases/default_database/collections/") {
    curl_slist_append(headers_.get(), "Expect:");
    curl_easy_setopt(curl_.get(), CURLOPT_HTTPHEADER, headers_.get());
    curl_easy_setopt(curl_.get(), CURLOPT_PROXY, "");
    curl_easy_setopt(curl_.get(), CURLOPT_WRITEFUNCTION, &Append);
    curl_easy_setopt(curl_.get(), CURLOPT_WRITEDATA, &reply_);
  }

  // A POST if there is a body.
  nlohmann::json Send(const std::string& path, const std::string& body) {
    curl_easy_setopt(curl_.get(), CURLOPT_URL, (base_ + path).c_str());
    if (!body.empty()) curl_easy_setopt(curl_.get(), CURLOPT_POSTFIELDS, body.c_str());
    reply_.clear();
    if (const CURLcode code = curl_easy_perform(curl_.get())) throw std::runtime_error(curl_easy_strerror(code));
    return nlohmann::json::parse(reply_);
  }

 private:
  static size_t Append(const char* bytes, size_t /*one*/, size_t count, std::string* reply) {
    reply->append(bytes, count);
    return count;
  }

  std::string base_;
  std::unique_ptr<curl_slist, decltype(&curl_slist_free_all)> headers_{
      curl_slist_append(nullptr, "Content-Type: application/json"), curl_slist_free_all};
  std::unique_ptr<CURL, decltype(&curl_easy_cleanup)> curl_{curl_easy_init(), curl_easy_cleanup};
  std::string reply_;
};

class Callers : public Crowd {
 public:
  using Crowd::Crowd;
  using Crowd::Obey;

  double Build(size_t clients, size_t /*unused*/) {
    return Gather(clients, [&] { return Connect(); });
  }

 private:
  Client Connect() const {
    const auto connection = std::make_shared<Connection>(port());
    const std::string path = connection->Send("bench", "").at("id").get<std::string>() + "/query";
    return [connection, path](size_t /*call*/, std::span<const float> query, std::span<uint32_t> rows) {
      std::string body = R"({"include":["distances"],"n_results":)" + std::to_string(rows.size());
      body += R"(,"query_embeddings":[[)";
      for (std::array<char, 32> text; const float value : query)
        body.append(text.data(), std::to_chars(text.begin(), text.end(), value).ptr) += ',';
      body.replace(body.size() - 1, 1, "]]}");
      const nlohmann::json reply = connection->Send(path, body);
      for (size_t i = 0; const nlohmann::json& id : reply.at("ids").at(0)) rows[i++] = RowOfId(id.get<std::string>());
    };
  }
};

}  // namespace
}  // namespace knn::bench

int main(int argc, char** argv) { return knn::bench::Drive<knn::bench::Callers>(argc, argv); }
