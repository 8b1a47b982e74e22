find_package(hwy CONFIG REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cc)
add_executable(core_test ${sources} ../harness/scratch_dir.cc)
target_link_libraries(core_test PRIVATE knn_collection knn_learn knn_test_support hwy::hwy GTest::gtest_main)
gtest_discover_tests(core_test NO_PRETTY_VALUES DISCOVERY_MODE PRE_TEST)
add_subdirectory(concurrency)
