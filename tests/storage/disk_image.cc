#include "tests/storage/disk_image.h"

#include <algorithm>
#include <fstream>

#include "tests/harness/scratch_dir.h"

namespace knn::testing {
namespace {

namespace fs = std::filesystem;

constexpr size_t kSectorBytes = 512;

// From 0 to `most`, and often one of those two.
size_t Some(size_t most, std::mt19937& random) {
  const uint32_t kind = random() % 3;
  return kind == 0 ? 0 : kind == 1 ? most : random() % (most + 1);
}

std::string SurvivingBytes(const Inode& file, bool may_have_holes, std::mt19937& random) {
  if (!file.bytes.starts_with(file.synced_bytes)) return random() % 2 == 0 ? file.synced_bytes : file.bytes;
  const size_t safe = file.synced_bytes.size();
  std::string bytes = file.bytes.substr(0, safe + Some(file.bytes.size() - safe, random));
  if (!may_have_holes || random() % 2 == 0) return bytes;
  for (size_t at = safe, end = 0; at < bytes.size(); at = end) {
    end = std::min(bytes.size(), (at / kSectorBytes + 1) * kSectorBytes);
    if (random() % 3 == 0) bytes.replace(at, end - at, end - at, '\0');
  }
  return bytes;
}

}  // namespace

std::shared_ptr<Inode> Inode::Folder() {
  auto folder = std::make_shared<Inode>();
  folder->versions.emplace_back();
  return folder;
}

std::shared_ptr<Inode> Inode::Read(const fs::path& path) {
  const auto inode = fs::is_directory(path) ? Folder() : std::make_shared<Inode>();
  if (inode->versions.empty()) {
    inode->bytes = inode->synced_bytes = ReadFile(path);
  } else {
    for (const fs::path& entry : fs::directory_iterator(path)) inode->versions[0][entry.filename()] = Read(entry);
  }
  return inode;
}

void Inode::Sync() {
  synced_bytes = bytes;
  if (!versions.empty()) versions.erase(versions.begin(), versions.end() - 1);
}

void Inode::WriteSurvivor(const fs::path& path, std::mt19937& random) const {
  if (versions.empty()) {
    const bool may_have_holes = path.extension() == ".log" || path.extension() == ".sst";
    std::ofstream(path, std::ios::binary) << SurvivingBytes(*this, may_have_holes, random);
    return;
  }
  fs::create_directory(path);
  for (const auto& [name, inode] : versions[Some(versions.size() - 1, random)])
    inode->WriteSurvivor(path / name, random);
}

}  // namespace knn::testing
