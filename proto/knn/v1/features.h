// What the server and the clients must agree on about a Features.
#pragma once

#include "knn/v1/point.pb.h"

namespace knn {

// Whether the features are a packed batch, rather than those of one point.
inline bool IsBatch(const v1::Features& features) {
  return features.has_vectors() || features.has_rows() || features.has_bit_vectors() || features.has_texts() ||
         features.has_sparse_vectors() || features.has_token_sets() || features.has_ids();
}

}  // namespace knn
