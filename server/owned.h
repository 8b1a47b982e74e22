#pragma once

#include <memory>
#include <type_traits>

namespace knn {

// An object of a C library, which kFree ends.
template <typename T, auto kFree>
using Owned = std::unique_ptr<T, std::integral_constant<decltype(kFree), kFree>>;

}  // namespace knn
