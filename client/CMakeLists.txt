add_subdirectory(cpp)
if(KNN_PROGRAMS)
  add_subdirectory(cli)
endif()
