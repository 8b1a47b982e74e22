// One point from JSON, in the form that text/json.h writes or in a shorter one. A bad value throws BadCell or BadRow.
#pragma once

#include <string>

#include "client/cli/files/json_lines.h"
#include "client/cli/rows/feature_packer.h"

namespace knn::cli {

// The key under which a point has this collection's kind of features.
std::string FeaturesKey(const v1::CollectionSpec& spec);

// A spec with only the kind and the length of a point's features. A table's has no columns yet.
v1::CollectionSpec ShapeOf(const Json& point);

// The number of targets that a point gives.
size_t TargetCount(const Json& point);

// Packs what a point has under the spec's FeaturesKey.
void PackFeatures(const Json& value, const v1::CollectionSpec& spec, FeaturePacker& packer);

// Reads the id, the label, the targets, the weight or the attributes, where null is none. False for any other key.
bool ReadField(const std::string& key, const Json& value, const v1::CollectionSpec& spec, v1::Point* point);

}  // namespace knn::cli
