# CPack's settings for the Debian packages knnd, knn and libknn-dev.
set(KNN_MAINTAINER "The knn project" CACHE STRING "The Maintainer field of the Debian packages")

# These files suit only the package, so a plain cmake --install leaves them out.
set(debian ${PROJECT_SOURCE_DIR}/deploy/debian)
install(FILES deploy/knnd.service DESTINATION /lib/systemd/system COMPONENT service EXCLUDE_FROM_ALL)
install(FILES deploy/knnd.env DESTINATION /etc/knnd COMPONENT service EXCLUDE_FROM_ALL)
# The manual, and the files that it links to, each at its path in the checkout.
set(manual share/doc/knnd)
install(DIRECTORY docs proto DESTINATION ${manual} COMPONENT service EXCLUDE_FROM_ALL
        FILES_MATCHING PATTERN *.md PATTERN *.proto PATTERN *.svg)
foreach(file CHANGELOG.md deploy/example/compose.yaml deploy/grafana/dashboard.json deploy/nats.conf
             deploy/prometheus/alerts.yml)
  cmake_path(GET file PARENT_PATH folder)
  install(FILES ${file} DESTINATION ${manual}/${folder} COMPONENT service EXCLUDE_FROM_ALL)
endforeach()

set(CPACK_GENERATOR DEB)
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_DIRECTORY ${PROJECT_BINARY_DIR}/packages)
set(CPACK_PACKAGE_CONTACT ${KNN_MAINTAINER})
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "k-nearest-neighbour search, classification and regression")
set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_DEBIAN_COMPRESSION_TYPE xz)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
set(CPACK_DEBIAN_PACKAGE_SECTION database)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)

set(CPACK_COMPONENT_SERVER_GROUP knnd)
set(CPACK_COMPONENT_SERVICE_GROUP knnd)
set(CPACK_DEBIAN_KNND_PACKAGE_NAME knnd)
set(CPACK_DEBIAN_KNND_DESCRIPTION "The gRPC server knnd, which runs as a systemd service.")
set(CPACK_DEBIAN_KNND_PACKAGE_DEPENDS adduser)
set(CPACK_DEBIAN_KNND_PACKAGE_RECOMMENDS knn)
set(CPACK_DEBIAN_KNND_PACKAGE_CONTROL_EXTRA ${debian}/conffiles ${debian}/postinst ${debian}/prerm ${debian}/postrm)

set(CPACK_DEBIAN_CLI_PACKAGE_NAME knn)
set(CPACK_DEBIAN_CLI_DESCRIPTION "The command knn, which imports files into a knnd server and queries it.")
set(CPACK_DEBIAN_CLI_PACKAGE_SUGGESTS knnd)

# Makes libknn-dev depend on the series of a library that it was compiled against, as the archives link with no other.
# The series is the start of `version` that matches `pattern`.
function(knn_depend_on_series package version pattern)
  string(REGEX MATCH "^${pattern}" series "${version}")
  string(REGEX MATCH "[0-9]+$" last "${series}")
  math(EXPR last "${last} + 1")
  string(REGEX REPLACE "[0-9]+$" ${last} next "${series}")
  string(APPEND CPACK_DEBIAN_DEVELOPMENT_PACKAGE_DEPENDS ", ${package} (>= ${series}), ${package} (<< ${next})")
  return(PROPAGATE CPACK_DEBIAN_DEVELOPMENT_PACKAGE_DEPENDS)
endfunction()

set(CPACK_DEBIAN_DEVELOPMENT_PACKAGE_NAME libknn-dev)
set(CPACK_DEBIAN_DEVELOPMENT_DESCRIPTION "The C++ client library for knnd, and the .proto files of its API.")
set(CPACK_DEBIAN_DEVELOPMENT_PACKAGE_SECTION libdevel)
set(CPACK_DEBIAN_DEVELOPMENT_PACKAGE_SHLIBDEPS OFF)
set(CPACK_DEBIAN_DEVELOPMENT_PACKAGE_SUGGESTS "protobuf-compiler, protobuf-compiler-grpc")
set(CPACK_DEBIAN_DEVELOPMENT_PACKAGE_DEPENDS pkgconf)
knn_depend_on_series(libabsl-dev "${absl_VERSION}" "[0-9]+")
knn_depend_on_series(libgrpc++-dev "${KNN_GRPC_VERSION}" "[0-9]+\\.[0-9]+")
knn_depend_on_series(libicu-dev "${ICU_VERSION}" "[0-9]+")
knn_depend_on_series(libprotobuf-dev "${Protobuf_VERSION}" "[0-9]+\\.[0-9]+")

include(CPack)
