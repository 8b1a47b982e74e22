// Joins the replies to the parts of a batch. Each function appends `part`, whose queries start at `first_query`, to
// `whole`, which starts empty.
#pragma once

#include "knn/v1/query_service.pb.h"

namespace knn::client {

void Merge(const v1::SearchResponse& part, size_t first_query, v1::SearchResponse* whole);
void Merge(const v1::ClassifyResponse& part, size_t first_query, v1::ClassifyResponse* whole);
void Merge(const v1::RegressResponse& part, size_t first_query, v1::RegressResponse* whole);

// Makes room for the replies to so many queries, judging by the first part's, so that joining them copies each once.
void Foresee(const v1::SearchResponse& first, size_t queries, v1::SearchResponse* whole);

}  // namespace knn::client
