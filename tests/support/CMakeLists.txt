add_library(knn_test_support STATIC oracle.cc random_points.cc)
target_link_libraries(knn_test_support PUBLIC knn_messages absl::status GTest::gmock)
