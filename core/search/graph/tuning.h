#pragma once

#include "core/search/graph/exam.h"
#include "core/search/graph/walker.h"
#include "core/search/graph/widths.h"

namespace knn {

// Has each query of the exam walk the graph as if its own node were not there.
Widths::Trial TryWidth(const Graph& graph, const Exam& exam, size_t width);

// Tries ever wider walks, until they miss next to nothing or see too much of the graph to be of use.
Widths TryWidths(const Graph& graph, const Exam& exam, double recall);

// Gives the graph a spare share if it then reaches the recall with less work. That is so where its walks easily find
// the neighbours, but its prefixes put them in the wrong order.
void ChooseSpare(Graph& graph, const Exam& exam, double recall);

}  // namespace knn
