file(GLOB sources CONFIGURE_DEPENDS *.cc)
add_library(knn_client STATIC ${sources})
target_link_libraries(knn_client
  PUBLIC knn_messages absl::status absl::statusor absl::time
  PRIVATE absl::flat_hash_map absl::flat_hash_set absl::str_format absl::strings ICU::uc PkgConfig::KNN_GRPC
          Threads::Threads)
set_target_properties(knn_client PROPERTIES POSITION_INDEPENDENT_CODE ON)

# Other projects include this folder's headers as knn/NAME.h, from copies whose own includes are changed to match.
set(script ${CMAKE_CURRENT_SOURCE_DIR}/publish_header.cmake)
file(GLOB headers CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.h)
foreach(name IN LISTS headers)
  set(copy ${CMAKE_CURRENT_BINARY_DIR}/include/knn/${name})
  add_custom_command(
    OUTPUT ${copy}
    COMMAND ${CMAKE_COMMAND} -DFROM=${CMAKE_CURRENT_SOURCE_DIR}/${name} -DTO=${copy} -P ${script}
    DEPENDS ${name} ${script}
    VERBATIM)
  target_sources(knn_client PRIVATE ${copy})
  set_property(TARGET knn_client APPEND PROPERTY KNN_HEADERS ${copy})
endforeach()

# What other projects link. Code in this one links knn_client, and so cannot include a header under both of its names.
add_library(knn_public_client INTERFACE)
add_library(knn::client ALIAS knn_public_client)
target_compile_features(knn_public_client INTERFACE cxx_std_20)
target_include_directories(knn_public_client SYSTEM INTERFACE $<BUILD_INTERFACE:${CMAKE_CURRENT_BINARY_DIR}/include>)
target_link_libraries(knn_public_client INTERFACE knn_client)
