// Upper estimates of the memory that calls take while they run, in bytes.
#pragma once

#include <cstddef>

#include "core/search/snapshot.h"
#include "server/question.h"

namespace knn {

// A request as it came and parsed; and a write's in the forms that it then takes on its way to the disk as well.
inline size_t BytesToHold(const google::protobuf::MessageLite& request) { return 3 * request.ByteSizeLong(); }
inline size_t BytesToWrite(const google::protobuf::MessageLite& request) { return 8 * request.ByteSizeLong(); }

// The queries, their neighbours and the reply. What is beyond a limit is not counted, as it will be refused for that.
size_t BytesToAnswer(const Snapshot& snapshot, const Question& question);
// The same where the neighbours come from so many shards.
size_t BytesToMerge(const Schema& schema, const Question& question, size_t shards);

}  // namespace knn
