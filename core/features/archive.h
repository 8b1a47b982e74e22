// Copies what has been built for some rows to bytes, and back. A class lists its members once, for both ways:
//
//   void Transfer(auto& archive) { archive(axes_, blocks_); }
//
// It is read into an object that was constructed by default. Writing changes nothing. The bytes are those of memory, so
// they suit only the same sources on the same kind of machine, and reading trusts them: check both first.
#pragma once

#include <google/protobuf/message_lite.h>

#include <concepts>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <typeinfo>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "core/features/archivable.h"
#include "core/features/embedding.h"

namespace knn {

class Archive {
 public:
  // For writing: appends to `out`.
  explicit Archive(std::string* out) : out_(out) {}
  // For reading.
  explicit Archive(std::string_view in) : in_(in) {}

  // Call once for each kind of Archivable, before main.
  template <std::derived_from<Archivable> T>
  static bool Enroll() noexcept {
    return Enroll(typeid(T).name(), &MakeBlank<T>);
  }

  bool is_reading() const { return out_ == nullptr; }
  // Those that it is read for. They must be set before anything that refers to their space is read.
  const Embedding& rows() const { return *rows_; }
  void set_rows(const Embedding* rows) { rows_ = rows; }

  template <typename... Values>
  void operator()(Values&... values) {
    (Move(const_cast<std::remove_const_t<Values>&>(values)), ...);
  }

 private:
  template <typename T>
  static Archivable* MakeBlank() {
    return new T();
  }

  // Such a value must hold no pointer.
  template <typename T>
  static constexpr bool kIsPlain = std::is_trivially_copyable_v<T> && !std::is_pointer_v<T> &&
                                   !requires(T& value, Archive& archive) { value.Transfer(archive); };

  static bool Enroll(std::string_view type, Archivable* (*make)()) noexcept;
  static Archivable* Blank(std::string_view type);

  void MoveBytes(void* bytes, size_t count);
  // Returns what was written.
  size_t MoveSize(size_t size) {
    MoveBytes(&size, sizeof(size));
    return size;
  }

  template <typename T>
  void Move(T& value) {
    if constexpr (kIsPlain<T>) {
      MoveBytes(&value, sizeof(value));
    } else if constexpr (std::derived_from<T, google::protobuf::MessageLite>) {
      MoveMessage(value);
    } else {
      value.Transfer(*this);
    }
  }
  void MoveMessage(google::protobuf::MessageLite& message);
  void Move(const Space*& space);
  void Move(std::string& text);
  void Move(TextColumn& texts);

  template <typename T, typename Allocator>
  void Move(std::vector<T, Allocator>& values) {
    const size_t size = MoveSize(values.size());
    if (is_reading()) values.resize(size);
    if constexpr (kIsPlain<T>) {
      MoveBytes(values.data(), size * sizeof(T));
    } else {
      for (T& value : values) Move(value);
    }
  }

  template <typename Key, typename Value>
  void Move(absl::flat_hash_map<Key, Value>& map) {
    size_t left = MoveSize(map.size());
    for (auto& [key, value] : map) (*this)(key, value);
    if (!is_reading()) return;
    map.reserve(left);
    for (Key key{}; left > 0; --left) {
      Move(key);
      Move(map[key]);
    }
  }

  template <typename T>
  void Move(std::optional<T>& value) {
    if (MoveSize(value.has_value()) == 0) return;
    if (is_reading()) value = T();
    Move(*value);
  }

  template <typename T>
  void Move(std::shared_ptr<const T>& value) {
    if (is_reading()) value = std::make_shared<T>();
    (*this)(*value);
  }

  template <std::derived_from<Archivable> T>
  void Move(std::unique_ptr<const T>& value) {
    const T* const written = value.get();
    std::string type = is_reading() ? "" : typeid(*written).name();
    Move(type);
    if (is_reading()) value.reset(static_cast<T*>(Blank(type)));
    (*this)(*value);
  }

  std::string* out_ = nullptr;
  std::string_view in_;
  const Embedding* rows_ = nullptr;
};

}  // namespace knn
