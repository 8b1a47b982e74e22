// How an approximate index did, for people.
#pragma once

#include <string>
#include <vector>

#include "knn/v1/collection_service.pb.h"

namespace knn::cli {

// Rows of a name and a value: the measured recall, and what the hash tables settled on. None under an exact index.
std::vector<std::vector<std::string>> DescribeIndexReport(const v1::Collection& collection);

// A heading, then a row for each distance with the chance of finding a point there. Empty without hash tables.
std::vector<std::vector<std::string>> DescribeCurve(const v1::Collection& collection);

// If the spec's index is approximate, notes in one line its measured recall, or why it is not in use.
void NoteRecall(const v1::Collection& collection);

}  // namespace knn::cli
