// Choosing a graph's links. Throughout, near nodes have near numbers, and the work is spread over all cores in a way
// that does not change its result.
#pragma once

#include <span>
#include <vector>

#include "core/index/graph/links.h"
#include "core/index/graph/node_table.h"

namespace knn {

// Links `added` nodes, which have no links yet and come in no telling order, with each other and with the rest. Each
// chooses among the `width` nearest that a walk finds.
void AddNodes(const NodeTable& table, std::span<const uint32_t> added, size_t width, Links& links);

inline constexpr uint32_t kNoNode = UINT32_MAX;

// The links of an earlier graph whose node i is now node numbers[i], or gone if that is kNoNode. A link to one that is
// gone moves on to one of its own links.
Links CarryOver(const NodeTable& table, const Links& earlier, std::span<const uint32_t> numbers);

}  // namespace knn
