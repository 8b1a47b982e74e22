#include "core/features/archive.h"

#include <cstdint>
#include <map>

namespace knn {
namespace {

auto& Enrolled() {
  static std::map<std::string_view, Archivable* (*)()> types;
  return types;
}

}  // namespace

bool Archive::Enroll(std::string_view type, Archivable* (*make)()) noexcept {
  return Enrolled().emplace(type, make).second;
}

Archivable* Archive::Blank(std::string_view type) { return Enrolled().at(type)(); }

void Archive::MoveBytes(void* bytes, size_t count) {
  if (count == 0) return;
  if (is_reading()) {
    in_.remove_prefix(in_.copy(static_cast<char*>(bytes), count));
  } else {
    out_->append(static_cast<const char*>(bytes), count);
  }
}

void Archive::MoveMessage(google::protobuf::MessageLite& message) {
  std::string bytes = message.SerializeAsString();
  Move(bytes);
  if (is_reading()) message.ParseFromString(bytes);
}

void Archive::Move(const Space*& space) {
  if (is_reading()) space = &rows_->space();
}

void Archive::Move(std::string& text) {
  const size_t size = MoveSize(text.size());
  if (is_reading()) text.resize(size);
  MoveBytes(text.data(), size);
}

void Archive::Move(TextColumn& texts) {
  Buffer<uint32_t> sizes(texts.size());
  for (size_t row = 0; row < sizes.size(); ++row) sizes[row] = texts[row].size();
  Move(sizes);
  for (size_t row = 0; row < sizes.size(); ++row) {
    if (is_reading()) {
      texts.push_back(in_.substr(0, sizes[row]));
      in_.remove_prefix(sizes[row]);
    } else {
      *out_ += texts[row];
    }
  }
}

}  // namespace knn
