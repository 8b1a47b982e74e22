add_library(knn_client STATIC batches.cc client.cc merge.cc packed_rows.cc queries.cc split.cc transport.cc utf8.cc)
target_link_libraries(knn_client
  PUBLIC knn_messages absl::status absl::statusor absl::time
  PRIVATE absl::flat_hash_map absl::flat_hash_set absl::str_format absl::strings ICU::uc PkgConfig::GRPC
          Threads::Threads)
