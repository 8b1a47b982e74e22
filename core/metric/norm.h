#pragma once

namespace knn {

// How the gaps along the axes combine into a length.
enum class Norm { kL1, kL2, kMax };

}  // namespace knn
