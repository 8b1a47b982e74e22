find_package(CURL REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cc)
add_executable(server_test ${sources})
set_source_files_properties(security_test.cc PROPERTIES COMPILE_DEFINITIONS KNN_PROTO_DIR="${PROJECT_SOURCE_DIR}/proto")
target_link_libraries(server_test PRIVATE
  knn_client knn_harness knn_server knn_stubs knn_test_support CURL::libcurl nlohmann_json::nlohmann_json
  GTest::gtest_main)
gtest_discover_tests(server_test NO_PRETTY_VALUES DISCOVERY_MODE PRE_TEST)
