// The keys of the stored records, as docs/storage.md describes them.
#pragma once

#include <string_view>

namespace knn {

inline constexpr std::string_view kFitKey = "fit";
inline constexpr std::string_view kManifestKey = "manifest";
inline constexpr std::string_view kPointPrefix = "p/";
inline constexpr std::string_view kPastPoints = "p0";
inline constexpr std::string_view kProgressKey = "progress";
inline constexpr std::string_view kReceiptPrefix = "r/";
inline constexpr std::string_view kPastReceipts = "r0";
// No point can be read without the manifest, so a repair has this copy. It sorts at the other end of the points and is
// written again each day, which keeps the two in different blocks or files.
inline constexpr std::string_view kSpareManifestKey = "spare-manifest";

// The only key of the aliases' database.
inline constexpr std::string_view kAliasesKey = "aliases";

}  // namespace knn
