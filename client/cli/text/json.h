// The JSON that knn writes. Each function returns one line, without its ending.
#pragma once

#include <span>
#include <string>

#include "client/cpp/batches.h"
#include "knn/v1/collection_service.pb.h"
#include "knn/v1/learning_service.pb.h"
#include "knn/v1/point.pb.h"
#include "knn/v1/spec.pb.h"

namespace knn::cli {

// Text in quotes, with every control character escaped.
std::string JsonString(std::string_view text);

// With the API's field names. Its counts are numbers, where the mapping of Protocol Buffers would make them strings.
std::string CollectionJson(const v1::Collection& collection);

// The first line of an export: the spec, and the fit if it is frozen, as the points would not give that again.
std::string HeadJson(const v1::Collection& collection);

// The result of a learning call, by the mapping of Protocol Buffers, with the API's field names and with zeros too.
std::string ResultJson(const google::protobuf::Message& result);

// As in [{"id":"a","distance":0.5}].
std::string NeighborsJson(std::span<const client::Hit> hits);

// As in {"cat":0.6,"dog":0.4}, from `count` of the batch's shares.
std::string ProbabilitiesJson(const v1::ClassificationBatch& batch, size_t first, size_t count);

// A point with plain JSON values, which reads back unchanged. An attribute that is a number has a point or an exponent,
// and one that is an integer has neither. Columns come in the spec's order and attributes in that of their names.
std::string PointJson(const v1::Point& point, const v1::CollectionSpec& spec);

}  // namespace knn::cli
