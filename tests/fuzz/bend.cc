#include "tests/fuzz/bend.h"

#include <iostream>
#include <limits>
#include <vector>

#include "core/data/point_messages.h"
#include "knn/v1/limits.h"

namespace knn::fuzz {
namespace {

using google::protobuf::FieldDescriptor;
using google::protobuf::Message;
using google::protobuf::Reflection;

constexpr int kDeepest = 8;

uint64_t OddInteger(Choices& choices) {
  if (choices.OneIn(2)) return choices.Below(40);
  const auto edge = choices.Among<uint64_t>({0, 64, 100, 256, 1000, limits::kMaxK, limits::kDimensions, 1ULL << 31,
                                             1ULL << 32, 1'000'000'000'000, 1ULL << 53, 1ULL << 63});
  return edge + choices.Below(3) - 1;
}

std::string OddText(Choices& choices) {
  if (choices.OneIn(8)) return std::string(limits::kTextBytes + choices.Below(2), '\x01');
  return choices.Among<std::string>(
      {"",    "a",    "b", "c", "p0", "p1",   "x0",           "x1",           "lat",  "lon",
       "low", "high", "n", "t", "猫", "0101", "000000000001", "999999999999", "../a", std::string(1, 0)});
}

// Sets one value of a field that is not a message: that at `index`, or a new last one if the index is past the end.
void SetOddValue(Message& message, const FieldDescriptor* field, int index, Choices& choices) {
  const Reflection& reflection = *message.GetReflection();
  const auto put = [&](auto set, auto set_repeated, auto add, const auto& value) {
    if (!field->is_repeated()) return (reflection.*set)(&message, field, value);
    if (index == reflection.FieldSize(message, field)) return (reflection.*add)(&message, field, value);
    (reflection.*set_repeated)(&message, field, index, value);
  };
#define KNN_PUT(Type, value) put(&Reflection::Set##Type, &Reflection::SetRepeated##Type, &Reflection::Add##Type, value)
  switch (field->cpp_type()) {
    case FieldDescriptor::CPPTYPE_INT32:
      return KNN_PUT(Int32, static_cast<int32_t>(OddInteger(choices)));
    case FieldDescriptor::CPPTYPE_INT64:
      return KNN_PUT(Int64, static_cast<int64_t>(OddInteger(choices)));
    case FieldDescriptor::CPPTYPE_UINT32:
      return KNN_PUT(UInt32, static_cast<uint32_t>(OddInteger(choices)));
    case FieldDescriptor::CPPTYPE_UINT64:
      return KNN_PUT(UInt64, OddInteger(choices));
    case FieldDescriptor::CPPTYPE_DOUBLE:
      return KNN_PUT(Double, OddNumber(choices));
    case FieldDescriptor::CPPTYPE_FLOAT:
      return KNN_PUT(Float, static_cast<float>(OddNumber(choices)));
    case FieldDescriptor::CPPTYPE_BOOL:
      return KNN_PUT(Bool, !choices.OneIn(4));
    case FieldDescriptor::CPPTYPE_ENUM:
      return KNN_PUT(EnumValue, static_cast<int>(choices.Below(9)) - 1);
    default:
      return KNN_PUT(String, OddText(choices));
  }
#undef KNN_PUT
}

void BendOnce(Message& message, Choices& choices, int depth) {
  const Reflection& reflection = *message.GetReflection();
  const int field_count = message.GetDescriptor()->field_count();
  if (field_count == 0 || depth > kDeepest) return;
  std::vector<const FieldDescriptor*> present;
  reflection.ListFields(message, &present);
  const FieldDescriptor* field = present.empty() || choices.OneIn(3)
                                     ? message.GetDescriptor()->field(choices.Below(field_count))
                                     : present[choices.Below(present.size())];
  // The order of a map's entries differs from run to run, so its old entries are not picked by place.
  const int size = field->is_repeated() ? reflection.FieldSize(message, field) : 0;
  const int index = field->is_map() ? size : static_cast<int>(choices.Below(size + 1));
  const size_t action = choices.Below(10);
  if (action == 7) return reflection.ClearField(&message, field);
  if (action == 8 && index < size) return reflection.RemoveLast(&message, field);
  if (action == 9 && index < size) return reflection.SwapElements(&message, field, 0, index);
  if (field->cpp_type() != FieldDescriptor::CPPTYPE_MESSAGE) return SetOddValue(message, field, index, choices);
  Message& part = !field->is_repeated() ? *reflection.MutableMessage(&message, field)
                  : index < size        ? *reflection.MutableRepeatedMessage(&message, field, index)
                                        : *reflection.AddMessage(&message, field);
  if (!field->is_map()) return BendOnce(part, choices, depth + 1);
  part.GetReflection()->SetString(&part, part.GetDescriptor()->map_key(), OddText(choices));
  BendOnce(part, choices, depth + 1);
}

}  // namespace

double OddNumber(Choices& choices) {
  using Double = std::numeric_limits<double>;
  using Float = std::numeric_limits<float>;
  const auto size = choices.Among<double>(
      {0, 1, 0.5, 2, 3, 0.999999, 1e-9, 90, 181, 1e9, 1e30, Float::max(), Float::denorm_min(), 1 / limits::kMagnitude,
       limits::kMagnitude, Double::denorm_min(), Double::max(), Double::infinity(), Double::quiet_NaN()});
  return choices.OneIn(5) ? -size : size;
}

void Bend(Message& message, Choices& choices) {
  do {
    BendOnce(message, choices, 0);
    Require(message.ParseFromString(message.SerializeAsString()), "a bent message can be parsed");
  } while (choices.OneIn(3));
}

void Damage(std::string& encoded, Message&& scratch, Choices& choices) {
  if (choices.OneIn(4) || !scratch.ParseFromString(encoded)) {
    Scramble(encoded, choices);
  } else {
    Bend(scratch, choices);
    encoded = EncodeInKeyOrder(scratch);
  }
  if (!IsTracing()) return;
  std::cerr << "damaged " << scratch.GetTypeName() << ": "
            << (scratch.ParseFromString(encoded) ? scratch.Utf8DebugString() : "it cannot be parsed\n");
}

}  // namespace knn::fuzz
