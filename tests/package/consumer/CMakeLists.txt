# A user's project. It takes knn from the repository at KNN_URL if that is given, and otherwise from an installation.
cmake_minimum_required(VERSION 3.25)
project(consumer LANGUAGES CXX)

# Older than the client's headers need, so knn::client has to raise it.
set(CMAKE_CXX_STANDARD 17)

if(KNN_URL)
  include(FetchContent)
  FetchContent_Declare(knn GIT_REPOSITORY ${KNN_URL} GIT_TAG main)
  FetchContent_MakeAvailable(knn)
else()
  find_package(knn ${KNN_WANTED} REQUIRED)
endif()

add_library(nearest SHARED nearest.cc)
target_link_libraries(nearest PRIVATE knn::client)
target_link_options(nearest PRIVATE LINKER:--no-undefined)

add_executable(consumer main.cc)
target_link_libraries(consumer PRIVATE nearest)

find_program(PROTOC protoc REQUIRED)
add_custom_target(descriptors ALL
  COMMAND ${PROTOC} -I${knn_PROTO_DIR} --descriptor_set_out=descriptors.pb knn/v1/query_service.proto
  VERBATIM)
