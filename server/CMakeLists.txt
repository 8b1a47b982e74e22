find_package(OpenSSL REQUIRED)
find_package(prometheus-cpp CONFIG REQUIRED)
find_package(spdlog CONFIG REQUIRED)
find_library(GRPC_REFLECTION_LIBRARY grpc++_reflection REQUIRED)

# Requests to replies, with no transport.
set(answers answers.cc neighbor_messages.cc pages.cc)
add_library(knn_answers STATIC ${answers})
target_link_libraries(knn_answers PUBLIC knn_learn knn_collection)

file(GLOB sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.cc)
list(REMOVE_ITEM sources ${answers} main.cc)
add_library(knn_server STATIC ${sources})
target_compile_definitions(knn_server PUBLIC KNN_VERSION="${PROJECT_VERSION}")
target_link_libraries(knn_server
  PUBLIC knn_answers
  PRIVATE knn_stubs ${GRPC_REFLECTION_LIBRARY} absl::synchronization prometheus-cpp::pull spdlog::spdlog
          nlohmann_json::nlohmann_json OpenSSL::SSL)

add_executable(knnd main.cc)
target_link_libraries(knnd PRIVATE knn_server CLI11::CLI11)
