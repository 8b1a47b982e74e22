// A collection's spec, as flags set it and as people read it.
#pragma once

#include <string>
#include <vector>

#include "client/cli/flags.h"
#include "knn/v1/collection_service.pb.h"
#include "knn/v1/spec.pb.h"

namespace knn::cli {

// Whether the features are a fixed number of cells, as those of vectors, tables and bit vectors are.
bool HasCells(const v1::CollectionSpec& spec);
// The number of those cells, or 0.
size_t FeatureCount(const v1::CollectionSpec& spec);

// A column's name, or for a dimension or a bit x0, x1 and so on.
std::string DimensionName(size_t dimension);
std::vector<std::string> FeatureNames(const v1::CollectionSpec& spec);

// The names of the targets. Empty if the collection has just the one that has no name.
std::vector<std::string> TargetNames(const v1::CollectionSpec& spec);
// Calls several targets y0, y1 and so on. One is left without a name.
void NumberTargets(size_t count, v1::CollectionSpec* spec);

// The features that the flags declare: the numeric ones, then the ordinal, then the nominal.
std::vector<v1::Column> DeclaredColumns(const ColumnFlags& flags);

// Sets what the flags give, in a spec that has its features.
void ApplySettings(const SettingFlags& flags, v1::CollectionSpec* spec);

// Fails, naming both values, if a flag contradicts a stored spec.
void CheckSettings(const SettingFlags& flags, const v1::CollectionSpec& stored);

// The changes to a stored spec that the flags ask for, without the collection's name.
v1::UpdateCollectionRequest ParseChanges(const SettingFlags& flags, const v1::CollectionSpec& stored);

// As in "vectors of 3 dimensions" and "sets of tokens".
std::string DescribeFeatures(const v1::CollectionSpec& spec);

// Rows of a flag's name and its value, for the metric, the index and so on.
std::vector<std::vector<std::string>> DescribeSettings(const v1::CollectionSpec& spec);

// As in "numeric" and "ordinal (low < high)".
std::string DescribeType(const v1::Column& column);

// A heading, then a row for each column with its name, type and role.
std::vector<std::vector<std::string>> DescribeColumns(const v1::CollectionSpec& spec);

std::string DescribeWeighting(const v1::Weighting& weighting);

// Notes it if a change of settings did not keep a frozen fit.
void NoteRefit(const v1::Fit& before, const v1::Fit& after);

}  // namespace knn::cli
