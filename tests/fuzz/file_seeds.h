// The layout of the inputs of the fuzzer of files.
#pragma once

#include <array>
#include <cstddef>
#include <string_view>

namespace knn::fuzz {

// An input starts with this many bytes of choices. The first is the FileKind, and zeros after it are no flags.
inline constexpr size_t kFlagBytes = 24;

// A companion holds the labels, ids or targets of kThreeByteVectors.
enum class FileKind : char { kCsv, kNpy, kJsonLines, kSvmlight, kFvecs, kBvecs, kIvecs, kCompanion };
inline constexpr std::array kFileNames = {"f.csv",   "f.npy",   "f.jsonl", "f.svm",
                                          "f.fvecs", "f.bvecs", "f.ivecs", "f.bvecs"};
inline constexpr std::string_view kThreeByteVectors{"\2\0\0\0\1\0\2\0\0\0\0\1\2\0\0\0\1\1", 18};

}  // namespace knn::fuzz
