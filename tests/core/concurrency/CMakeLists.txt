add_executable(concurrency_test concurrency_test.cc)
target_link_libraries(concurrency_test PRIVATE knn_collection knn_learn knn_test_support GTest::gtest_main)
gtest_discover_tests(concurrency_test NO_PRETTY_VALUES DISCOVERY_MODE PRE_TEST)

# ThreadSanitizer cannot see how the packaged oneTBB orders its threads' work, so the loops run on a twin.
if(KNN_SANITIZE MATCHES thread)
  get_target_property(sources knn_parallel SOURCES)
  list(TRANSFORM sources REPLACE ".*/parallel_for\\.cc$" ${CMAKE_CURRENT_SOURCE_DIR}/thread_loops.cc)
  set_target_properties(knn_parallel PROPERTIES SOURCES "${sources}")
endif()
