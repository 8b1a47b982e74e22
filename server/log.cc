#include "server/log.h"

#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_sinks.h>

#include <array>
#include <memory>
#include <nlohmann/json.hpp>

namespace knn {
namespace {

spdlog::logger& Logger() {
  // Never destroyed, as the libraries' threads may log while the process exits.
  static spdlog::logger* const logger = [] {
    auto* made = new spdlog::logger("knnd", std::make_shared<spdlog::sinks::stderr_sink_mt>());
    made->set_pattern(R"({"time":"%Y-%m-%dT%H:%M:%S.%eZ","level":"%l",%v)", spdlog::pattern_time_type::utc);
    return made;
  }();
  return *logger;
}

spdlog::level::level_enum ToSpdlog(LogLevel level) {
  constexpr std::array kLevels = {spdlog::level::debug, spdlog::level::info, spdlog::level::warn, spdlog::level::err};
  return kLevels[static_cast<size_t>(level)];
}

}  // namespace

void SetLogLevel(LogLevel level) { Logger().set_level(ToSpdlog(level)); }

void Log(LogLevel level, std::string_view event, std::initializer_list<LogField> fields) {
  if (!Logger().should_log(ToSpdlog(level))) return;
  nlohmann::ordered_json object = {{"event", event}};
  for (const LogField& field : fields) std::visit([&](auto value) { object[field.name] = value; }, field.value);
  const std::string text = object.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
  Logger().log(ToSpdlog(level), std::string_view(text).substr(1));  // The pattern has opened the object.
}

}  // namespace knn
