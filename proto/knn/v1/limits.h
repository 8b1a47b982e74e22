// The limits of the API, which the server enforces and the clients split their requests by.
#pragma once

#include <cstddef>

namespace knn::limits {

inline constexpr size_t kRequestBytes = size_t{4} << 20;
// Points written, read or deleted, or queries asked, in one request.
inline constexpr size_t kRowsPerRequest = 100'000;
// Rows times columns (or dimensions) of vectors or table rows in one request or one reply of points.
inline constexpr size_t kCellsPerRequest = size_t{1} << 22;
// The values of the stored points that one query or update names by id. Four bytes of bits or text count as one.
inline constexpr size_t kValuesByIds = size_t{1} << 24;
inline constexpr size_t kMaxK = 10'000;
// Queries times k in one request.
inline constexpr size_t kHitsPerRequest = 1'000'000;
// Dimensions of a dense vector, columns of a table, bits of a bit vector, or characters of a string.
inline constexpr size_t kDimensions = 65'536;
// Distinct values of one nominal column, or levels of an ordinal one.
inline constexpr size_t kCategories = 1'000;
// Categories of all nominal columns together. Each costs every point 4 bytes of memory.
inline constexpr size_t kTotalCategories = 2'000;
// Dimensions under mahalanobis, counting each category as one.
inline constexpr size_t kWhitenedDimensions = 512;
inline constexpr size_t kTargets = 256;
// An id, a label, a category, a token, a request id, or the name of a column or an attribute.
inline constexpr size_t kTextBytes = 256;
// All the attributes of one point, as encoded.
inline constexpr size_t kAttributeBytes = size_t{64} << 10;
inline constexpr size_t kFilterDepth = 32;
inline constexpr size_t kFilterParts = 256;
inline constexpr size_t kFilterBytes = size_t{256} << 10;
inline constexpr size_t kCollectionNameBytes = 64;
inline constexpr size_t kCollections = 1'000;
inline constexpr size_t kAliases = 1'000;
// Of a cluster: the shards of one collection, and the nodes.
inline constexpr size_t kShards = 256;
inline constexpr size_t kNodes = 256;
// Of an LSH index: the hashes in a key, the tables, and the probes of one table.
inline constexpr size_t kLshHashes = 64;
inline constexpr size_t kLshTables = 512;
inline constexpr size_t kLshProbes = 64;
// Its memory, which is counted as 8 bytes a point in each table, and 4 bytes a dimension in each hash.
inline constexpr size_t kLshBytes = size_t{8} << 30;
inline constexpr size_t kLshFunctionBytes = size_t{256} << 20;
// Of a graph: the links of a node, and the candidates that a build and a query keep.
inline constexpr size_t kGraphLeastDegree = 4;
inline constexpr size_t kGraphDegree = 256;
inline constexpr size_t kGraphBuildWidth = 4'096;
inline constexpr size_t kGraphSearchWidth = 65'536;
// The calls of LearningService that run at once.
inline constexpr size_t kLearningCalls = 4;
inline constexpr size_t kFolds = 100;
// Points times cells, where leaving one out fits a transform for each point.
inline constexpr size_t kRefittedCells = size_t{1} << 30;
// Of a grid to tune: the values of k, the weightings, the metrics, and all combinations.
inline constexpr size_t kTunedKs = 128;
inline constexpr size_t kTunedWeightings = 8;
inline constexpr size_t kTunedMetrics = 16;
inline constexpr size_t kTunedCandidates = 20'000;
// What SMOTE adds: points, and those times their features.
inline constexpr size_t kSyntheticPoints = 10'000'000;
inline constexpr size_t kSyntheticCells = size_t{1} << 28;
// Of a projection: the steps, the inputs of one that does not select, and inputs times components.
inline constexpr size_t kProjectionSteps = 4;
inline constexpr size_t kProjectedInputs = 2'048;
inline constexpr size_t kProjectionCoefficients = size_t{1} << 18;
// It learns from a sample of this many cells, and NCA from one of this many points.
inline constexpr size_t kLearnedCells = size_t{1} << 26;
inline constexpr size_t kNcaPoints = 3'000;
// Of a decision boundary: the values of k, and the cells along a side.
inline constexpr size_t kBoundaryPanels = 9;
inline constexpr size_t kBoundaryResolution = 400;
inline constexpr size_t kPageSize = 10'000;
// The bytes of a backup in one message, as the server and the clients send them.
inline constexpr size_t kBackupPartBytes = size_t{1} << 20;
inline constexpr size_t kOpenStreams = 256;
inline constexpr size_t kConcurrentCalls = 1'024;
// The magnitude of a table number, a target or a weight. Its square still fits a double.
inline constexpr double kMagnitude = 1e150;

}  // namespace knn::limits
