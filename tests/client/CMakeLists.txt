add_executable(client_test
  cli.cc cli_change_test.cc cli_files_test.cc cli_import_test.cc cli_json_test.cc cli_kinds_test.cc cli_lsh_test.cc
  cli_query_test.cc cli_security_test.cc cli_svmlight_test.cc library_kinds_test.cc library_test.cc lossy_relay.cc
  text_test.cc)
target_link_libraries(client_test PRIVATE knn_cli knn_harness GTest::gmock_main)
target_compile_definitions(client_test PRIVATE KNN_PATH="$<TARGET_FILE:knn>" KNN_DATA="${PROJECT_SOURCE_DIR}/data")
# The tests spend their time in other programs, and compile much faster unoptimised.
target_compile_options(client_test PRIVATE -O0)
add_dependencies(client_test knn)
gtest_discover_tests(client_test)
