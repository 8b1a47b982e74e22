#include "core/store/file_cache.h"

#include <rocksdb/env.h>

#include <utility>

#include "core/store/rocks_options.h"

namespace knn {
namespace {

constexpr std::string_view kSuffix = ".cache";

class FileCache final : public Cache {
 public:
  FileCache(rocksdb::Env* env, std::string folder) : env_(*env), folder_(std::move(folder)) {}

  std::vector<std::string> List() override {
    std::vector<std::string> names;
    if (!env_.GetChildren(folder_, &names).ok()) return {};
    std::erase_if(names, [](const std::string& name) { return !name.ends_with(kSuffix); });
    for (std::string& name : names) name.resize(name.size() - kSuffix.size());
    return names;
  }

  // ReadFileToString would take it 8 KiB at a time.
  std::string Read(const std::string& name) override {
    uint64_t size = 0;
    std::unique_ptr<rocksdb::SequentialFile> file;
    if (!env_.GetFileSize(PathOf(name), &size).ok() || !env_.NewSequentialFile(PathOf(name), &file, {}).ok()) return {};
    std::string bytes(size, 0);
    rocksdb::Slice read;
    if (!file->Read(size, &read, bytes.data()).ok()) return {};
    return bytes;
  }

  absl::Status Write(const std::string& name, std::string_view bytes) override {
    // This removes what it could not finish.
    return ToStatus(rocksdb::WriteStringToFile(&env_, bytes, PathOf(name)));
  }

  void Remove(const std::string& name) override { env_.DeleteFile(PathOf(name)).PermitUncheckedError(); }

 private:
  std::string PathOf(const std::string& name) const { return folder_ + "/" + name + std::string(kSuffix); }

  rocksdb::Env& env_;
  std::string folder_;
};

}  // namespace

std::unique_ptr<Cache> OpenFileCache(rocksdb::Env* env, std::string folder) {
  return std::make_unique<FileCache>(env, std::move(folder));
}

}  // namespace knn
