find_package(OpenSSL REQUIRED)
find_package(prometheus-cpp CONFIG REQUIRED)
find_package(spdlog CONFIG REQUIRED)
find_package(ZLIB REQUIRED)
pkg_check_modules(KNN_NATS REQUIRED IMPORTED_TARGET libnats)
find_library(GRPC_REFLECTION_LIBRARY grpc++_reflection REQUIRED)

# Requests to replies, with no transport.
set(answers answers.cc appetite.cc learning_calls.cc loan.cc neighbor_messages.cc pages.cc question.cc single_server.cc)
add_library(knn_answers STATIC ${answers})
target_link_libraries(knn_answers PUBLIC knn_learn knn_collection)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.cc)
list(REMOVE_ITEM sources ${answers} main.cc)
add_library(knn_server STATIC ${sources})
target_compile_definitions(knn_server PUBLIC KNN_VERSION="${PROJECT_VERSION}")
target_link_libraries(knn_server
  PUBLIC knn_answers
  PRIVATE knn_peer knn_stubs ${GRPC_REFLECTION_LIBRARY} absl::synchronization prometheus-cpp::pull spdlog::spdlog
          nlohmann_json::nlohmann_json OpenSSL::SSL PkgConfig::KNN_NATS ZLIB::ZLIB)

add_executable(knnd main.cc)
target_link_libraries(knnd PRIVATE knn_server CLI11::CLI11)
