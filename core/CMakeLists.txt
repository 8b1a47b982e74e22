find_package(Eigen3 CONFIG REQUIRED)
find_package(fmt CONFIG REQUIRED)
find_package(hwy CONFIG REQUIRED)
find_package(TBB CONFIG REQUIRED)
find_package(ZLIB REQUIRED)
find_library(ROCKSDB_LIBRARY rocksdb REQUIRED)

if(NOT KNN_SANITIZE)
  add_compile_options($<$<CONFIG:Release>:-O3>)
endif()

# Each folder is a library, and uses only those listed before it.
function(knn_core_library folder)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.cc)
  add_library(knn_${folder} STATIC ${sources})
  target_link_libraries(knn_${folder} ${ARGN})
endfunction()

knn_core_library(parallel PUBLIC absl::function_ref Threads::Threads PRIVATE TBB::tbb)
knn_core_library(data PUBLIC knn_parallel knn_records absl::flat_hash_map absl::statusor absl::strings fmt::fmt)
knn_core_library(metric PUBLIC knn_data absl::flat_hash_set PRIVATE hwy::hwy hwy::hwy_contrib)
# The kernels keep arrays of vectors, which the sizeless vectors of SVE and RVV do not allow.
target_compile_definitions(knn_metric PRIVATE HWY_WANT_AVX3_DL
  "HWY_DISABLED_TARGETS=(HWY_SVE|HWY_SVE2|HWY_SVE_256|HWY_SVE2_128|HWY_RVV)")
knn_core_library(features PUBLIC knn_metric PRIVATE Eigen3::Eigen)
knn_core_library(index PUBLIC knn_features PRIVATE Eigen3::Eigen)
knn_core_library(search PUBLIC knn_index PRIVATE absl::flat_hash_set)
# A cached index is of use only to the sources that built it.
file(GLOB_RECURSE builders CONFIGURE_DEPENDS data/* metric/* features/* index/* search/*)
add_custom_command(OUTPUT sources_digest.h DEPENDS ${builders} VERBATIM
  COMMAND ${CMAKE_COMMAND} "-DSOURCES=${builders}" -DOUTPUT=sources_digest.h -P ${PROJECT_SOURCE_DIR}/cmake/digest.cmake)
target_sources(knn_search PRIVATE sources_digest.h)
set_source_files_properties(search/segment_archive.cc PROPERTIES INCLUDE_DIRECTORIES ${CMAKE_CURRENT_BINARY_DIR})
knn_core_library(learn PUBLIC knn_search PRIVATE Eigen3::Eigen)
knn_core_library(store PUBLIC knn_data PRIVATE absl::time ${ROCKSDB_LIBRARY})
knn_core_library(collection PUBLIC knn_search knn_store PRIVATE absl::flat_hash_set ZLIB::ZLIB)
