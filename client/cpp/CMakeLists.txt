file(GLOB sources CONFIGURE_DEPENDS *.cc)
add_library(knn_client STATIC ${sources})
target_link_libraries(knn_client
  PUBLIC knn_messages absl::status absl::statusor absl::time
  PRIVATE absl::flat_hash_map absl::flat_hash_set absl::str_format absl::strings ICU::uc PkgConfig::GRPC
          Threads::Threads)
