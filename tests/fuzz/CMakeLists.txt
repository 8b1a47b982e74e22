find_package(ZLIB REQUIRED)

# Unlike other tests, these spend much of a long run in their own code.
add_compile_options("SHELL:-O1")

add_library(knn_fuzz STATIC bend.cc examine.cc fuzzer.cc samples.cc)
target_link_libraries(knn_fuzz PUBLIC knn_answers knn_test_support ZLIB::ZLIB)
add_library(knn_fuzz_seeded OBJECT seeded_main.cc)

if(KNN_SANITIZE MATCHES address AND CMAKE_CXX_COMPILER_ID MATCHES Clang)
  add_library(knn_fuzz_guided OBJECT guided_main.cc)
  add_custom_target(fuzzers)
  # Counters guide libFuzzer, and do no harm to the tests that share these libraries. The kernels go without, as threads
  # would fight over theirs.
  foreach(library data features index search learn store collection answers cli)
    target_compile_options(knn_${library} PRIVATE -fsanitize-coverage=inline-8bit-counters,pc-table)
  endforeach()
  target_compile_options(knn_cli PRIVATE -fsanitize-coverage=trace-cmp)
endif()

# NAME_seeded is the short form, which tries `inputs` inputs. NAME_fuzzer is the same code under libFuzzer.
function(knn_fuzzer name inputs)
  add_library(fuzz_${name} OBJECT ${name}.cc)
  target_link_libraries(fuzz_${name} PUBLIC knn_fuzz ${ARGN})
  add_executable(${name}_seeded)
  target_link_libraries(${name}_seeded PRIVATE fuzz_${name} knn_fuzz_seeded)
  add_test(NAME Fuzz.${name} COMMAND ${name}_seeded ${inputs})
  if(TARGET fuzzers)
    add_executable(${name}_fuzzer EXCLUDE_FROM_ALL)
    target_link_libraries(${name}_fuzzer PRIVATE fuzz_${name} knn_fuzz_guided -fsanitize=fuzzer)
    add_dependencies(fuzzers ${name}_fuzzer)
  endif()
endfunction()

knn_fuzzer(requests 300)
knn_fuzzer(segments 300)
knn_fuzzer(backups 300)
knn_fuzzer(files 3000 knn_cli)
target_sources(fuzz_files PRIVATE file_seeds.cc ../harness/scratch_dir.cc)
