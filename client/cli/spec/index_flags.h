// The index and its own settings, from flags and for people.
#pragma once

#include <string>

#include "client/cli/flags.h"
#include "knn/v1/spec.pb.h"

namespace knn::cli {

// Changes only what the flags give, except that a recall and a number of probes displace each other. Fails on a setting
// of another index than the one that results.
void ApplyIndex(const IndexFlags& flags, v1::Index* index);

// Two indexes differ exactly when these texts do.
std::string DescribeIndex(const v1::Index& index);

}  // namespace knn::cli
