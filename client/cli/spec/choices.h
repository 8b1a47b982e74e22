// The words for the API's choices, such as "kd-tree" and "z-score". They come from the descriptors, so a new metric or
// index needs no entry here. A choice is an enum, or a message with one oneof.
#pragma once

#include <string>
#include <string_view>

namespace google::protobuf {
class Descriptor;
class EnumDescriptor;
class Message;
}  // namespace google::protobuf

namespace knn::cli {

// Every word, as in "auto, flat, kd-tree".
std::string ChoiceNames(const google::protobuf::Descriptor* type);
std::string ChoiceNames(const google::protobuf::EnumDescriptor* type);

// Empty if nothing is chosen.
std::string ChoiceName(const google::protobuf::Message& choice);
std::string ChoiceName(const google::protobuf::EnumDescriptor* type, int value);

// These fail on an unknown word, naming `flag` and the valid words.
void ParseChoice(std::string_view flag, std::string_view word, google::protobuf::Message* choice);
int ParseChoice(std::string_view flag, std::string_view word, const google::protobuf::EnumDescriptor* type);

}  // namespace knn::cli
