# run.sh builds the consumer as a project of its own. This target only gives clang-tidy the flags of its sources.
file(GLOB sources CONFIGURE_DEPENDS consumer/*.cc)
add_library(knn_consumer OBJECT EXCLUDE_FROM_ALL ${sources})
target_link_libraries(knn_consumer PRIVATE knn::client)
