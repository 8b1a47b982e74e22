find_package(ZLIB REQUIRED)
find_library(CSV_LIBRARY csv REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cc)
add_executable(client_test ${sources})
target_link_libraries(client_test
  PRIVATE knn_cli knn_harness knn_stubs nlohmann_json::nlohmann_json ZLIB::ZLIB ${CSV_LIBRARY} GTest::gmock_main)
target_compile_definitions(client_test PRIVATE KNN_PATH="$<TARGET_FILE:knn>" KNN_DATA="${PROJECT_SOURCE_DIR}/data")
# The tests spend their time in other programs, and compile much faster unoptimised.
target_compile_options(client_test PRIVATE -O0)
add_dependencies(client_test knn)
gtest_discover_tests(client_test)
