// PostgreSQL's clients: a prepared statement, with the query and the answer in binary.
#include <arpa/inet.h>
#include <postgresql/libpq-fe.h>

#include <bit>
#include <cstring>
#include <memory>

#include "tests/bench/crowd.h"

namespace knn::bench {
namespace {

using Result = std::unique_ptr<PGresult, decltype(&PQclear)>;

Result Checked(PGresult* given) {
  Result result(given, PQclear);
  const ExecStatusType status = PQresultStatus(given);
  if (status != PGRES_COMMAND_OK && status != PGRES_TUPLES_OK) throw std::runtime_error(PQresultErrorMessage(given));
  return result;
}

class Callers : public Crowd {
 public:
  using Crowd::Crowd;
  using Crowd::Obey;

  // `width` is hnsw.ef_search.
  double Build(size_t clients, size_t width) {
    return Gather(clients, [&] { return Connect(width); });
  }

 private:
  Client Connect(size_t width) const {
    const std::string where = "host=127.0.0.1 user=bench dbname=postgres port=" + port();
    const std::shared_ptr<PGconn> connection(PQconnectdb(where.c_str()), PQfinish);
    Checked(PQexec(connection.get(), ("SET hnsw.ef_search = " + std::to_string(width)).c_str()));
    Checked(PQprepare(connection.get(), "near", "SELECT id, v <-> $1 FROM bench ORDER BY 2 LIMIT 10", 1, nullptr));
    return [connection](size_t /*call*/, std::span<const float> query, std::span<uint32_t> rows) {
      std::vector<uint16_t> halves(2 + query.size());
      halves[0] = htons(query.size());
      for (size_t i = 0; i < query.size(); ++i)
        halves[2 + i] = htons(std::bit_cast<uint16_t>(static_cast<_Float16>(query[i])));
      const char* const value = reinterpret_cast<const char*>(halves.data());
      const int length = 2 * halves.size();
      const int binary = 1;
      const Result result = Checked(PQexecPrepared(connection.get(), "near", 1, &value, &length, &binary, binary));
      for (int i = 0; i < PQntuples(result.get()); ++i) {
        std::memcpy(&rows[i], PQgetvalue(result.get(), i, 0), sizeof(uint32_t));
        rows[i] = ntohl(rows[i]);
      }
    };
  }
};

}  // namespace
}  // namespace knn::bench

int main(int argc, char** argv) { return knn::bench::Drive<knn::bench::Callers>(argc, argv); }
