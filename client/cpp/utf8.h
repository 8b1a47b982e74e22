#pragma once

#include <cstdint>
#include <string_view>

#include "absl/status/status.h"

namespace google::protobuf {
class Message;
}

namespace knn::client {

// Removes the first character from a text that is not empty, and returns it. Bytes that are not UTF-8 give a negative
// one.
int32_t TakeCharacter(std::string_view& text);

bool IsUtf8(std::string_view text);

// The number of code points in UTF-8.
size_t CountCharacters(std::string_view text);

// INVALID_ARGUMENT, naming the field, if any string in the message is not UTF-8. The server cannot parse such a
// message, so it could not say what is wrong with it.
absl::Status CheckUtf8(const google::protobuf::Message& message);

}  // namespace knn::client
