# In a project of your own, find_package(knn REQUIRED) comes first.
add_executable(knn_example fruit.cc)
target_link_libraries(knn_example PRIVATE knn::client)
