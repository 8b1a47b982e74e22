#pragma once

#include <google/protobuf/stubs/common.h>

#include <string_view>

namespace knn {

// Whether a message can carry the bytes as text. This is the parser's own test.
inline bool IsUtf8(std::string_view bytes) {
  return google::protobuf::internal::IsStructurallyValidUTF8(bytes.data(), static_cast<int>(bytes.size()));
}

}  // namespace knn
