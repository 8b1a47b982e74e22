#pragma once

#include <string_view>

#include "absl/status/status.h"

namespace google::protobuf {
class Message;
}

namespace knn::client {

bool IsUtf8(std::string_view text);

// INVALID_ARGUMENT, naming the field, if any string in the message is not UTF-8. The server cannot parse such a
// message, so it could not say what is wrong with it.
absl::Status CheckUtf8(const google::protobuf::Message& message);

}  // namespace knn::client
