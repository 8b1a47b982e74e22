// Structured logs: one JSON object a line on standard error, with `time`, `level`, `event` and the event's fields.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <string_view>
#include <variant>

namespace knn {

enum class LogLevel { kDebug, kInfo, kWarning, kError };

struct LogField {
  std::string_view name;
  std::variant<std::string_view, uint64_t, double, bool> value;
};

// Events below the level are dropped. Starts at kInfo.
void SetLogLevel(LogLevel level);

// Thread-safe. Text of any kind stays inside its JSON string.
void Log(LogLevel level, std::string_view event, std::initializer_list<LogField> fields = {});

}  // namespace knn
