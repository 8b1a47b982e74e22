// Changes to messages that keep them parsable, so that they reach the checks behind the parser.
#pragma once

#include <google/protobuf/message.h>

#include <string>

#include "tests/fuzz/fuzzer.h"

namespace knn::fuzz {

// A number at or near some edge, NaN and the infinities among them.
double OddNumber(Choices& choices);

// Sets, clears, adds, removes or moves a few values anywhere in the message. New values lie at the edges of their
// types and of the API's limits.
void Bend(google::protobuf::Message& message, Choices& choices);

// Bends an encoded message, or now and then scrambles its bytes. `scratch` gives the type.
void Damage(std::string& encoded, google::protobuf::Message&& scratch, Choices& choices);

}  // namespace knn::fuzz
