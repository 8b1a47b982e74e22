#pragma once

#include <string>
#include <vector>

#include "knn/v1/filter.pb.h"
#include "knn/v1/spec.pb.h"

namespace knn::cli {

// The filter that passes a point if all of one or more --where flags do. Each is NAME, one of = != < <= > >=, and a
// value; or "NAME in A,B,C". A value may be in quotes.
v1::Filter ParseWhere(const std::vector<std::string>& flags, const v1::CollectionSpec& spec);

}  // namespace knn::cli
