find_package(TBB CONFIG REQUIRED)
find_package(ZLIB REQUIRED)

# Each folder includes only those listed before it, and the flags.
file(GLOB sources CONFIGURE_DEPENDS text/*.cc files/*.cc spec/*.cc rows/*.cc pictures/*.cc commands/*.cc)
add_library(knn_cli STATIC ${sources})
target_link_libraries(knn_cli
  PUBLIC knn_client
  PRIVATE absl::cleanup absl::flat_hash_map absl::flat_hash_set absl::str_format absl::strings ICU::uc nlohmann_json::nlohmann_json
          TBB::tbb ZLIB::ZLIB)

file(GLOB sources CONFIGURE_DEPENDS *.cc)
add_executable(knn ${sources})
target_compile_definitions(knn PRIVATE KNN_VERSION="${PROJECT_VERSION}")
target_link_libraries(knn PRIVATE knn_cli absl::synchronization CLI11::CLI11)
add_custom_command(TARGET knn POST_BUILD
  COMMAND knn completion > ${PROJECT_BINARY_DIR}/knn.bash BYPRODUCTS ${PROJECT_BINARY_DIR}/knn.bash VERBATIM)
