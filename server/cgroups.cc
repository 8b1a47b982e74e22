#include "server/cgroups.h"

#include <algorithm>
#include <cstdint>
#include <fstream>
#include <string>
#include <vector>

#include "absl/strings/escaping.h"
#include "absl/strings/str_split.h"

namespace knn {
namespace {

namespace fs = std::filesystem;
using Words = std::vector<std::string>;

std::vector<Words> ReadTable(const fs::path& path, char separator, int most_splits = 1000) {
  std::vector<Words> rows;
  std::ifstream file(path);
  for (std::string line; std::getline(file, line);)
    rows.emplace_back(absl::StrSplit(line, absl::MaxSplits(separator, most_splits)));
  return rows;
}

bool Lists(const std::string& list, const std::string& name) {
  return std::ranges::count(Words(absl::StrSplit(list, ',')), name) > 0;
}

fs::path Unescaped(std::string text) {
  absl::CUnescape(std::string(text), &text);
  return text;
}

// The folders of the process's groups under a controller, and of their ancestors as far as a mount shows them.
std::vector<fs::path> FoldersOf(const fs::path& root, const std::string& controller) {
  std::vector<fs::path> folders;
  const std::vector<Words> groups = ReadTable(root / "proc/self/cgroup", ':', 2);
  // A mount has its root fourth and its place fifth, and ends with its type, source and options.
  for (const Words& mount : ReadTable(root / "proc/self/mountinfo", ' ')) {
    if (mount.size() < 10) continue;
    const std::string& type = mount[mount.size() - 3];
    const bool is_unified = type == "cgroup2";
    if (!is_unified && !(type == "cgroup" && Lists(mount.back(), controller))) continue;
    for (const Words& group : groups) {
      if (group.size() < 3 || !(is_unified ? group[1].empty() : Lists(group[1], controller))) continue;
      folders.push_back(root / Unescaped(mount[4]).relative_path());
      for (const fs::path& name : fs::path(group[2]).lexically_relative(Unescaped(mount[3]))) {
        if (name == "..") break;
        folders.push_back(folders.back() / name);
      }
    }
  }
  return folders;
}

// With no limit, version 2 says "max", which reads as 0, and version 1 says -1 or nearly 2^63.
void Tighten(std::optional<size_t>& limit, int64_t value) {
  if (value > 0 && value < INT64_MAX / 2) limit = std::min<size_t>(limit.value_or(value), value);
}

int64_t NumberIn(const fs::path& path) {
  int64_t number = 0;
  std::ifstream(path) >> number;
  return number;
}

}  // namespace

CgroupLimits CgroupLimits::Read(const fs::path& root) {
  CgroupLimits limits;
  for (const fs::path& folder : FoldersOf(root, "memory")) {
    for (const char* file : {"memory.max", "memory.high", "memory.limit_in_bytes"})
      Tighten(limits.memory_bytes, NumberIn(folder / file));
    // Version 1 also tells of the ancestors that a container cannot see.
    std::ifstream statistics(folder / "memory.stat");
    std::string name;
    for (int64_t value = 0; statistics >> name >> value;) {
      if (name == "hierarchical_memory_limit") Tighten(limits.memory_bytes, value);
    }
  }
  for (const fs::path& folder : FoldersOf(root, "cpu")) {
    int64_t quota = NumberIn(folder / "cpu.cfs_quota_us");
    int64_t period = NumberIn(folder / "cpu.cfs_period_us");
    std::ifstream(folder / "cpu.max") >> quota >> period;
    if (quota > 0 && period > 0) Tighten(limits.cores, (quota + period - 1) / period);
  }
  return limits;
}

}  // namespace knn
