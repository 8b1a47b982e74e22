# It replaces operator new, and so is a program of its own.
add_executable(footprint_test footprint_test.cc)
target_link_libraries(footprint_test PRIVATE knn_collection knn_test_support GTest::gtest_main)
gtest_discover_tests(footprint_test NO_PRETTY_VALUES DISCOVERY_MODE PRE_TEST)

# tests/soak runs these.
find_package(CURL REQUIRED)
add_executable(load_soak mixed_soak.cc overload_soak.cc)
target_link_libraries(load_soak PRIVATE knn_client knn_harness knn_stubs knn_test_support CURL::libcurl GTest::gtest_main)
