find_package(fmt CONFIG REQUIRED)
find_package(hwy CONFIG REQUIRED)
find_package(TBB CONFIG REQUIRED)
find_package(ZLIB REQUIRED)
find_library(ROCKSDB_LIBRARY rocksdb REQUIRED)

add_compile_options($<$<AND:$<CONFIG:Release>,$<NOT:$<BOOL:${KNN_SANITIZE}>>>:-O3>)

# Each folder is a library, and uses only those listed before it.
function(knn_core_library folder)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cc)
  add_library(knn_${folder} STATIC ${sources})
  target_link_libraries(knn_${folder} ${ARGN})
endfunction()

knn_core_library(parallel PUBLIC absl::function_ref Threads::Threads PRIVATE TBB::tbb)
knn_core_library(data PUBLIC knn_parallel knn_records absl::flat_hash_map absl::statusor absl::strings fmt::fmt)
knn_core_library(metric PUBLIC knn_data PRIVATE hwy::hwy hwy::hwy_contrib)
knn_core_library(features PUBLIC knn_metric)
knn_core_library(index PUBLIC knn_metric)
knn_core_library(search PUBLIC knn_features knn_index)
knn_core_library(learn PUBLIC knn_search)
knn_core_library(store PUBLIC knn_data PRIVATE ${ROCKSDB_LIBRARY})
knn_core_library(collection PUBLIC knn_search knn_store PRIVATE absl::flat_hash_set ZLIB::ZLIB)
