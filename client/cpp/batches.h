// Builds the features of requests, and reads the packed neighbours of replies.
#pragma once

#include <initializer_list>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "knn/v1/point.pb.h"
#include "knn/v1/query_service.pb.h"

namespace knn::client {

// One dense vector.
v1::Features Vector(std::span<const float> values);

// A batch of dense vectors, given one after another.
v1::Features Vectors(std::span<const float> values, size_t dimensions);

// One table row, as in Row({{"mass", 3.5}, {"island", "Dream"}}). A column that is left out is missing.
v1::Features Row(std::initializer_list<std::pair<std::string, std::variant<double, std::string>>> cells);

// A neighbour whose id points into the reply.
struct Hit {
  std::string_view id;
  double distance = 0;
};

// Walks the neighbours of a batch query by query. The batch must outlive it.
class NeighborReader {
 public:
  explicit NeighborReader(const v1::NeighborBatch& batch) : batch_(batch) {}

  bool done() const { return query_ == batch_.counts_size(); }
  // The neighbours of the next query, nearest first, valid until the next call. Requires !done().
  std::span<const Hit> Next();

 private:
  const v1::NeighborBatch& batch_;
  int query_ = 0;
  int hit_ = 0;
  size_t id_offset_ = 0;
  std::vector<Hit> hits_;
};

}  // namespace knn::client
