// Upper estimates of the memory that calls take while they run, in bytes.
#pragma once

#include <cstddef>

#include "core/search/snapshot.h"
#include "knn/v1/query_service.pb.h"

namespace knn {

// A request as it came and parsed; and a write's in the forms that it then takes on its way to the disk as well.
inline size_t BytesToHold(const google::protobuf::MessageLite& request) { return 3 * request.ByteSizeLong(); }
inline size_t BytesToWrite(const google::protobuf::MessageLite& request) { return 8 * request.ByteSizeLong(); }

// The queries, their neighbours and the reply. What is beyond a limit is not counted, as it will be refused for that.
size_t BytesToAnswer(const Snapshot& snapshot, const v1::Features& query, size_t k, bool has_filter);

}  // namespace knn
