#pragma once

#include <nlohmann/json.hpp>
#include <optional>
#include <string>
#include <vector>

#include "client/cli/files/line_reader.h"

namespace knn::cli {

using Json = nlohmann::json;

// The objects of a file that has one on each line, blank lines aside. The file must outlive the reader.
class JsonLineReader : public LineReader {
 public:
  using LineReader::LineReader;

  // The next object, or nothing at the end. Fails on a line that is anything else.
  std::optional<Json> Next();

  // The keys of the objects directly inside the last one, as they were written. A Json keeps its keys sorted.
  const std::vector<std::string>& inner_keys() const { return inner_keys_; }

 private:
  std::vector<std::string> inner_keys_;
};

}  // namespace knn::cli
