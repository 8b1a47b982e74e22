# Runs protoc on each file, and sets `out` to the sources that it writes.
function(knn_generate out suffix)
  cmake_parse_arguments(PARSE_ARGV 2 arg "" "" "FILES;FLAGS")
  file(GLOB_RECURSE imports ${CMAKE_CURRENT_SOURCE_DIR}/*.proto)
  set(${out} "")
  foreach(name IN LISTS arg_FILES)
    set(stem ${CMAKE_CURRENT_BINARY_DIR}/${name}.${suffix})
    add_custom_command(
      OUTPUT ${stem}.cc ${stem}.h
      COMMAND protobuf::protoc -I${CMAKE_CURRENT_SOURCE_DIR} ${arg_FLAGS} ${CMAKE_CURRENT_SOURCE_DIR}/${name}.proto
      DEPENDS ${imports}
      VERBATIM)
    list(APPEND ${out} ${stem}.cc)
  endforeach()
  set(${out} ${${out}} PARENT_SCOPE)
endfunction()

file(GLOB api CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} knn/v1/*.proto)
list(TRANSFORM api REPLACE "\\.proto$" "")
set(services ${api})
list(FILTER services INCLUDE REGEX "_service$")

# The API's messages, without gRPC.
knn_generate(messages pb FILES ${api} FLAGS --cpp_out=${CMAKE_CURRENT_BINARY_DIR})
add_library(knn_messages STATIC ${messages})
target_include_directories(knn_messages PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}>)
target_include_directories(knn_messages SYSTEM PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_BINARY_DIR}>)
target_link_libraries(knn_messages PUBLIC protobuf::libprotobuf)
# The client may go into a shared library. Without the second option, that would cost knnd the inlining of this code.
set_target_properties(knn_messages PROPERTIES POSITION_INDEPENDENT_CODE ON)
target_compile_options(knn_messages PRIVATE -fno-semantic-interposition)

file(GLOB headers CONFIGURE_DEPENDS knn/v1/*.h)
list(TRANSFORM messages REPLACE "\\.cc$" ".h" OUTPUT_VARIABLE generated_headers)
set_property(TARGET knn_messages PROPERTY KNN_HEADERS ${headers} ${generated_headers})
set(knn_PROTO_DIR ${CMAKE_CURRENT_SOURCE_DIR} CACHE INTERNAL "The import path of knn's .proto files")

if(NOT KNN_PROGRAMS)
  return()
endif()

knn_generate(records pb FILES knn/store/v1/records FLAGS --cpp_out=${CMAKE_CURRENT_BINARY_DIR})
add_library(knn_records STATIC ${records})
target_link_libraries(knn_records PUBLIC knn_messages)

if(NOT KNN_CORE_ONLY)
  find_program(GRPC_CPP_PLUGIN grpc_cpp_plugin REQUIRED)
  knn_generate(stubs grpc.pb FILES ${services}
    FLAGS --grpc_out=${CMAKE_CURRENT_BINARY_DIR} --plugin=protoc-gen-grpc=${GRPC_CPP_PLUGIN})
  add_library(knn_stubs STATIC ${stubs})
  target_link_libraries(knn_stubs PUBLIC knn_messages PkgConfig::KNN_GRPC)

  # What the nodes of a cluster log and say to each other.
  knn_generate(peer_messages pb FILES knn/peer/v1/logs knn/peer/v1/peer_service
    FLAGS --cpp_out=${CMAKE_CURRENT_BINARY_DIR})
  knn_generate(peer_stubs grpc.pb FILES knn/peer/v1/peer_service
    FLAGS --grpc_out=${CMAKE_CURRENT_BINARY_DIR} --plugin=protoc-gen-grpc=${GRPC_CPP_PLUGIN})
  add_library(knn_peer STATIC ${peer_messages} ${peer_stubs})
  target_link_libraries(knn_peer PUBLIC knn_records PkgConfig::KNN_GRPC)
endif()
