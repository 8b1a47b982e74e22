#include "client/cli/spec/choices.h"

#include <google/protobuf/message.h>

#include <algorithm>
#include <cctype>
#include <vector>

#include "client/cli/text/message.h"

namespace knn::cli {
namespace {

using google::protobuf::Descriptor;
using google::protobuf::EnumDescriptor;
using google::protobuf::Message;

std::string Word(std::string_view name) {
  std::string word;
  for (const unsigned char c : name) word += c == '_' ? '-' : static_cast<char>(std::tolower(c));
  return word;
}

std::vector<std::string> Words(const Descriptor* type) {
  std::vector<std::string> words(type->oneof_decl(0)->field_count());
  for (size_t i = 0; i < words.size(); ++i) words[i] = Word(type->oneof_decl(0)->field(i)->name());
  return words;
}

// Leaves out the first value, PREFIX_UNSPECIFIED.
std::vector<std::string> Words(const EnumDescriptor* type) {
  const size_t prefix = type->value(0)->name().rfind('_') + 1;
  std::vector<std::string> words(type->value_count() - 1);
  for (size_t i = 0; i < words.size(); ++i) words[i] = Word(type->value(i + 1)->name().substr(prefix));
  return words;
}

int Position(std::string_view flag, std::string_view word, const std::vector<std::string>& words) {
  const auto found = std::ranges::find(words, Word(word));
  if (found == words.end()) Fail(flag, " is ", Quoted(word), ", but must be one of ", List(words));
  return static_cast<int>(found - words.begin());
}

}  // namespace

std::string ChoiceNames(const Descriptor* type) { return List(Words(type)); }

std::string ChoiceNames(const EnumDescriptor* type) { return List(Words(type)); }

std::string ChoiceName(const Message& choice) {
  const auto* field = choice.GetReflection()->GetOneofFieldDescriptor(choice, choice.GetDescriptor()->oneof_decl(0));
  return field == nullptr ? "" : Word(field->name());
}

std::string ChoiceName(const EnumDescriptor* type, int value) {
  const auto* found = type->FindValueByNumber(value);
  return found == nullptr || found->index() == 0 ? "" : Words(type)[found->index() - 1];
}

void ParseChoice(std::string_view flag, std::string_view word, Message* choice) {
  const Descriptor* type = choice->GetDescriptor();
  choice->Clear();
  choice->GetReflection()->MutableMessage(choice, type->oneof_decl(0)->field(Position(flag, word, Words(type))));
}

int ParseChoice(std::string_view flag, std::string_view word, const EnumDescriptor* type) {
  return type->value(Position(flag, word, Words(type)) + 1)->number();
}

}  // namespace knn::cli
