# Writes the header OUTPUT, with a digest of the files in SOURCES.
set(sums "")
foreach(source IN LISTS SOURCES)
  file(SHA256 ${source} sum)
  string(APPEND sums ${sum})
endforeach()
string(SHA256 digest "${sums}")
file(WRITE ${OUTPUT} "inline constexpr char kSourcesDigest[] = \"${digest}\";\n")
