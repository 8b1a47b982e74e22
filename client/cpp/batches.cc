#include "client/cpp/batches.h"

namespace knn::client {

v1::Features Vector(std::span<const float> values) {
  v1::Features features;
  features.mutable_vector()->mutable_values()->Add(values.begin(), values.end());
  return features;
}

v1::Features Vectors(std::span<const float> values, size_t dimensions) {
  v1::Features features;
  features.mutable_vectors()->set_dimensions(dimensions);
  features.mutable_vectors()->mutable_values()->Add(values.begin(), values.end());
  return features;
}

v1::Features Row(std::initializer_list<std::pair<std::string, std::variant<double, std::string>>> cells) {
  v1::Features features;
  auto& fields = *features.mutable_row()->mutable_fields();
  for (const auto& [name, value] : cells) {
    if (const double* number = std::get_if<double>(&value)) {
      fields[name].set_number_value(*number);
    } else {
      fields[name].set_string_value(std::get<std::string>(value));
    }
  }
  return features;
}

std::span<const Hit> NeighborReader::Next() {
  hits_.resize(batch_.counts(query_++));
  const std::string_view ids = batch_.ids();
  for (Hit& hit : hits_) {
    hit = {ids.substr(id_offset_, batch_.id_lengths(hit_)), batch_.distances(hit_)};
    id_offset_ += hit.id.size();
    ++hit_;
  }
  return hits_;
}

}  // namespace knn::client
