find_package(hwy CONFIG REQUIRED)

add_executable(core_test
  filter_test.cc fit_test.cc growth_test.cc index_test.cc learn_test.cc model_test.cc rig.cc store_test.cc write_test.cc
  ../harness/scratch_dir.cc)
target_link_libraries(core_test PRIVATE knn_collection knn_learn knn_test_support hwy::hwy GTest::gtest_main)
gtest_discover_tests(core_test NO_PRETTY_VALUES DISCOVERY_MODE PRE_TEST)
