if(NOT KNN_CORE_ONLY)
  add_subdirectory(harness)
endif()
