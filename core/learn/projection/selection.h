// Scores of how much each input tells about a class. `values` holds the inputs of one point after another, and
// `classes` has an entry for each point, numbered without gaps.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "core/learn/job.h"

namespace knn {

// The number of bins in which so many values are counted.
size_t BinCount(size_t values);

// Each value's bin, numbered upwards without gaps. If there are over `most` distinct values, the bins are about that
// many and of about one size. Equal values always share a bin.
std::vector<uint32_t> Bin(std::span<const double> values, size_t most);

// In nats, from counts in bins, less what chance alone would give. Incomplete if the job is cancelled.
std::vector<double> MutualInformation(std::span<const double> values, std::span<const uint32_t> classes,
                                      const Job& job);

// As scikit-learn's chi2, which takes the values for counts. An input of zeros scores 0.
std::vector<double> ChiSquared(std::span<const double> values, std::span<const uint32_t> classes);

}  // namespace knn
