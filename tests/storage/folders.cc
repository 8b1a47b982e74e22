#include "tests/storage/folders.h"

#include <fmt/core.h>

#include <algorithm>
#include <fstream>
#include <random>

#include "tests/storage/faulty_disk.h"
#include "tests/storage/workload.h"

namespace knn::testing {
namespace {

namespace fs = std::filesystem;

// The requests that each run of the server gets.
std::vector<std::vector<Request>> History() {
  const auto create = [](const std::string& name) {
    return As<v1::CreateCollectionRequest>("collection: '" + name +
                                           "' spec { vector { dimensions: 64 } default_k: 3 index { flat {} } }");
  };
  return {{create("hurt"), create("sound"), UpsertOf("sound", 0, 3, "a"), UpsertOf("hurt", 0, 500, "a"),
           As<v1::SetAliasRequest>("alias: 'to-hurt' collection: 'hurt'"),
           As<v1::SetAliasRequest>("alias: 'to-sound' collection: 'sound'")},
          {UpsertOf("hurt", 240, 20, "b"), As<v1::DeletePointsRequest>("collection: 'hurt' ids: ['0007', '0300']"),
           As<v1::WaitCollectionRequest>("collection: 'hurt'")},
          {UpsertOf("hurt", 600, 1, "c"), UpsertOf("hurt", 255, 2, "d"), UpsertOf("hurt", 400, 150, "e"),
           UpsertOf("hurt", 601, 1, "f"), UpsertOf("hurt", 602, 1, "g"), UpsertOf("hurt", 603, 1, "h")}};
}

struct Original {
  Original() {
    const FaultyDisk fast(scratch.path(), 0);
    for (const std::vector<Request>& requests : History()) {
      const auto subject = CatalogIn(scratch.path() / "live", {.env = fast.settings().env}).value();
      for (const Request& request : requests) Must(subject->Send(request));
      fs::remove_all(path);
      fs::copy(scratch.path() / "live", path, fs::copy_options::recursive);
    }
  }

  const ScratchDir scratch;
  const fs::path path = scratch.path() / "crashed";
};

}  // namespace

Files FilesIn(const fs::path& folder) {
  Files files;
  for (const fs::path& path : fs::recursive_directory_iterator(folder)) {
    files[path.lexically_relative(folder)] = fs::is_directory(path) ? "a folder" : ReadFile(path);
  }
  return files;
}

std::vector<fs::path> Named(const fs::path& folder, const std::string& part) {
  std::vector<fs::path> paths;
  for (const fs::path& path : fs::directory_iterator(folder)) {
    if (path.filename().string().find(part) != std::string::npos) paths.push_back(path);
  }
  std::ranges::sort(paths);
  return paths;
}

void Flip(const fs::path& file, size_t offset, uint8_t bits) {
  const char byte = static_cast<char>(ReadFile(file).at(offset) ^ bits);
  std::fstream(file).seekp(static_cast<std::streamoff>(offset)).put(byte);
}

Request UpsertOf(const std::string& collection, size_t first, size_t count, const std::string& label) {
  v1::UpsertPointsRequest call;
  call.set_collection(collection);
  call.set_request_id(fmt::format("{} from {}", label, first));
  std::mt19937 random(first);
  std::vector<float> values(64);
  for (size_t id = first; id < first + count; ++id) {
    std::ranges::generate(values, [&] { return static_cast<float>(random()); });
    *call.add_points() = VectorPoint(fmt::format("{:04}", id), values, label);
  }
  return call;
}

CrashedFolder::CrashedFolder() {
  static const Original kOriginal;
  fs::copy(kOriginal.path, path(), fs::copy_options::recursive);
}

Facts CrashedFolder::FactsWithout(size_t writes) {
  std::vector<std::vector<Request>> history = History();
  history.back().resize(kLogged - writes);
  Facts facts;
  for (const std::vector<Request>& requests : history) {
    for (const Request& request : requests) Apply(request, facts);
  }
  return facts;
}

}  // namespace knn::testing
