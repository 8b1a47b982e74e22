# The peers are compiled by the benchmark itself, for the processor and the data at hand.
add_executable(knn_contender EXCLUDE_FROM_ALL knn_contender.cc)
target_compile_options(knn_contender PRIVATE -O2)
target_link_libraries(knn_contender PRIVATE knn_answers)

add_executable(client_contender EXCLUDE_FROM_ALL client_contender.cc)
target_compile_options(client_contender PRIVATE -O2)
target_link_libraries(client_contender PRIVATE knn_client knn_data)

add_executable(service_contender EXCLUDE_FROM_ALL service_contender.cc)
target_compile_options(service_contender PRIVATE -O2)
target_link_libraries(service_contender PRIVATE knn_client knn_data PkgConfig::KNN_GRPC)

add_executable(replay EXCLUDE_FROM_ALL replay.cc)
target_compile_options(replay PRIVATE -O2)
target_link_libraries(replay PRIVATE knn_client knn_data absl::synchronization PkgConfig::KNN_GRPC)
