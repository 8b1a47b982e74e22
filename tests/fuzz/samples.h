// Parts of requests that are nearly always valid, for Bend to spoil.
#pragma once

#include "knn/v1/filter.pb.h"
#include "knn/v1/point_service.pb.h"
#include "knn/v1/spec.pb.h"
#include "tests/fuzz/fuzzer.h"

namespace knn::fuzz {

v1::CollectionSpec AnySpec(Choices& choices);
// These two suit the spec.
v1::Metric AnyMetric(const v1::CollectionSpec& spec, Choices& choices);
v1::Index AnyIndex(const v1::CollectionSpec& spec, Choices& choices);
v1::Weighting AnyWeighting(Choices& choices);

// The id of one of the first points that AnyUpsert makes.
std::string AnyId(Choices& choices);
// Points with labels, targets, weights and attributes. Their features may be packed.
v1::UpsertPointsRequest AnyUpsert(const v1::CollectionSpec& spec, size_t count, Choices& choices);
v1::Features AnyQuery(const v1::CollectionSpec& spec, Choices& choices);
v1::Filter AnyFilter(const v1::CollectionSpec& spec, Choices& choices, int depth = 0);

}  // namespace knn::fuzz
