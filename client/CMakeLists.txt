find_package(ICU REQUIRED COMPONENTS uc)

add_subdirectory(cpp)
add_subdirectory(cli)
