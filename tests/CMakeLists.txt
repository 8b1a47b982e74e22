# Test code is large and not hot, so it is compiled for a quick build.
add_compile_options(-O1)

add_subdirectory(support)
add_subdirectory(core)
if(NOT KNN_CORE_ONLY)
  add_subdirectory(bench)
  add_subdirectory(harness)
  add_subdirectory(client)
  add_subdirectory(package)
  add_subdirectory(server)
  add_test(NAME Demo COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/e2e/demo.sh $<TARGET_FILE_DIR:knnd>)
endif()
