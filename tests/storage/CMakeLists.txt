file(GLOB sources CONFIGURE_DEPENDS *.cc)
add_executable(storage_test ${sources})
target_link_libraries(storage_test PRIVATE
  knn_client knn_collection knn_harness knn_test_support ${ROCKSDB_LIBRARY} GTest::gtest_main)
set_source_files_properties(format_test.cc PROPERTIES COMPILE_DEFINITIONS KNN_FIXTURES="${CMAKE_CURRENT_SOURCE_DIR}")
# The tests spend their time in RocksDB and knnd, and compile much faster unoptimised.
target_compile_options(storage_test PRIVATE -O0)
gtest_discover_tests(storage_test NO_PRETTY_VALUES DISCOVERY_MODE PRE_TEST)
