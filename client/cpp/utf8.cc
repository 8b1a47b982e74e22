#include "client/cpp/utf8.h"

#include <google/protobuf/message.h>
#include <unicode/utf8.h>

#include <optional>
#include <string>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"

namespace knn::client {
namespace {

using google::protobuf::FieldDescriptor;
using google::protobuf::Message;

// The rest of a path that ends in a bad string, with the complaint about it.
using Fault = std::optional<std::string>;

Fault FindFault(const Message& message);

// `index` is unused for a field that is not repeated.
Fault FindFault(const Message& message, const FieldDescriptor* field, int index) {
  const auto& reflection = *message.GetReflection();
  if (field->type() == FieldDescriptor::TYPE_MESSAGE) {
    const Fault fault = FindFault(field->is_repeated() ? reflection.GetRepeatedMessage(message, field, index)
                                                       : reflection.GetMessage(message, field));
    return fault ? Fault("." + *fault) : std::nullopt;
  }
  std::string scratch;
  const std::string& text = field->is_repeated()
                                ? reflection.GetRepeatedStringReference(message, field, index, &scratch)
                                : reflection.GetStringReference(message, field, &scratch);
  if (IsUtf8(text)) return std::nullopt;
  return absl::StrCat(" is not valid UTF-8: \"", absl::CHexEscape(text.substr(0, 64)), "\"");
}

Fault FindFault(const Message& message) {
  const auto [descriptor, reflection] = std::pair(message.GetDescriptor(), message.GetReflection());
  for (int f = 0; f < descriptor->field_count(); ++f) {
    const FieldDescriptor* field = descriptor->field(f);
    if (field->type() != FieldDescriptor::TYPE_STRING && field->type() != FieldDescriptor::TYPE_MESSAGE) continue;
    const int count =
        field->is_repeated() ? reflection->FieldSize(message, field) : reflection->HasField(message, field);
    for (int i = 0; i < count; ++i) {
      if (const Fault fault = FindFault(message, field, i)) {
        return absl::StrCat(field->name(), field->is_repeated() ? absl::StrCat("[", i, "]") : "", *fault);
      }
    }
  }
  return std::nullopt;
}

}  // namespace

int32_t TakeCharacter(std::string_view& text) {
  const auto* bytes = reinterpret_cast<const uint8_t*>(text.data());
  size_t length = 0;
  UChar32 character = 0;
  U8_NEXT(bytes, length, text.size(), character);  // NOLINT(bugprone-inc-dec-in-conditions): inside ICU's macro
  text.remove_prefix(length);
  return character;
}

bool IsUtf8(std::string_view text) {
  unsigned char bits = 0;
  for (const char c : text) bits |= c;
  if (U8_IS_SINGLE(bits)) return true;
  while (!text.empty()) {
    if (TakeCharacter(text) < 0) return false;
  }
  return true;
}

size_t CountCharacters(std::string_view text) {
  size_t count = 0;
  for (; !text.empty(); ++count) TakeCharacter(text);
  return count;
}

absl::Status CheckUtf8(const Message& message) {
  const Fault fault = FindFault(message);
  return fault ? absl::InvalidArgumentError(*fault) : absl::OkStatus();
}

}  // namespace knn::client
