# The rules of cmake --install. Its components are server, cli and development.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

if(KNN_PROGRAMS)
  install(TARGETS knnd COMPONENT server)
  install(TARGETS knn COMPONENT cli)
  install(FILES ${PROJECT_BINARY_DIR}/knn.bash
    DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions RENAME knn COMPONENT cli)
endif()

set_target_properties(knn_public_client PROPERTIES EXPORT_NAME client)
set_target_properties(knn_client PROPERTIES EXPORT_NAME client_archive)
set_target_properties(knn_messages PROPERTIES EXPORT_NAME messages)
install(TARGETS knn_public_client knn_client knn_messages EXPORT knn
  COMPONENT development
  INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(FILES $<TARGET_PROPERTY:knn_client,KNN_HEADERS>
  DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/knn COMPONENT development)
install(FILES $<TARGET_PROPERTY:knn_messages,KNN_HEADERS>
  DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/knn/v1 COMPONENT development)

set(proto_dir ${CMAKE_INSTALL_DATADIR}/knn/proto)
install(DIRECTORY proto/knn/v1 DESTINATION ${proto_dir}/knn COMPONENT development FILES_MATCHING PATTERN *.proto)

set(config_dir ${CMAKE_INSTALL_LIBDIR}/cmake/knn)
# Not at the top of the build folder, where find_package would take the folder for an installation.
set(config ${PROJECT_BINARY_DIR}/installed/knn-config)
string(REGEX MATCH "^[0-9]+\\.[0-9]+" protobuf_series ${Protobuf_VERSION})
configure_package_config_file(cmake/knn-config.cmake.in ${config}.cmake
  INSTALL_DESTINATION ${config_dir} PATH_VARS proto_dir)
write_basic_package_version_file(${config}-version.cmake COMPATIBILITY SameMinorVersion)
install(FILES ${config}.cmake ${config}-version.cmake DESTINATION ${config_dir} COMPONENT development)
install(EXPORT knn NAMESPACE knn:: FILE knn-targets.cmake DESTINATION ${config_dir} COMPONENT development)
