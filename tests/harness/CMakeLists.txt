add_library(knn_harness STATIC certificates.cc knnd.cc process.cc scratch_dir.cc)
set_source_files_properties(knnd.cc PROPERTIES COMPILE_DEFINITIONS KNND_PATH="$<TARGET_FILE:knnd>")
add_dependencies(knn_harness knnd)
