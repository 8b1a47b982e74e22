find_package(ZLIB REQUIRED)
find_library(CSV_LIBRARY csv REQUIRED)

# Each folder includes only those listed before it, and flags.h.
add_library(knn_cli STATIC
  text/json.cc text/message.cc text/names.cc text/numbers.cc text/output.cc text/progress_bar.cc
  files/csv_reader.cc files/input_file.cc files/json_lines.cc files/line_reader.cc files/npy_array.cc
  files/value_list.cc
  spec/choices.cc spec/flag_values.cc spec/index_flags.cc spec/index_report.cc spec/metric_flags.cc
  spec/point_update.cc spec/settings.cc spec/where.cc
  rows/cells.cc rows/column_profile.cc rows/csv_source.cc rows/csv_spec.cc rows/feature_packer.cc rows/id_queries.cc
  rows/inline_query.cc rows/json_lines_source.cc rows/json_point.cc rows/npy_source.cc rows/row_reader.cc rows/source.cc
  rows/svmlight_source.cc
  commands/collections.cc commands/import.cc commands/import_check.cc commands/points.cc commands/queries.cc
  commands/query_run.cc commands/resume_point.cc)
target_link_libraries(knn_cli
  PUBLIC knn_client
  PRIVATE absl::flat_hash_map absl::flat_hash_set absl::str_format absl::strings ICU::uc nlohmann_json::nlohmann_json
          ZLIB::ZLIB ${CSV_LIBRARY})

add_executable(knn connection.cc main.cc options.cc)
target_compile_definitions(knn PRIVATE KNN_VERSION="${PROJECT_VERSION}")
target_link_libraries(knn PRIVATE knn_cli absl::synchronization CLI11::CLI11)
