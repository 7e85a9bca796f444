cmake_minimum_required(VERSION 3.18)
project(assay VERSION 0.3.0 LANGUAGES C ASM)

option(ASSAY_WERROR "Treat compiler warnings as errors" OFF)
option(ASSAY_SANITIZE "Build all but the runtime with ASan and UBSan" OFF)
option(ASSAY_TESTS "Build the tests" OFF)
set(ASSAY_RUNTIME_FROM "" CACHE PATH "Another build of the same sources, whose runtime to take")

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_C_FLAGS_RELWITHDEBINFO "-O2 -g")
set(CMAKE_C_STANDARD 17)
set(CMAKE_C_EXTENSIONS ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

add_compile_definitions(_GNU_SOURCE ASSAY_VERSION="${PROJECT_VERSION}")
add_compile_options(-Wall -Wextra -Wshadow -Wformat=2 -Wstrict-prototypes
                    $<$<BOOL:${ASSAY_WERROR}>:-Werror>)
include_directories(src)

include(cmake/dependencies.cmake)
include(cmake/layers.cmake)

if(ASSAY_RUNTIME_FROM)
  include(cmake/borrowed_runtime.cmake)
else()
  add_subdirectory(src/runtime)
endif()

assay_layer(base)
assay_layer(record)
assay_layer(store base sqlite)
assay_layer(symbols base elfutils iberty zydis)
assay_layer(trace record store zstd m)
assay_layer(merge symbols trace)
assay_layer(analysis trace)
assay_layer(compare analysis)
assay_layer(explorer analysis jansson zlib)
assay_layer(report explorer)
assay_layer(formats analysis jansson zlib zstd otf2)
assay_layer(agent base record)
assay_layer(launch agent)
assay_layer(cli launch merge compare report formats libpfm)

include(cmake/viewer.cmake)

add_executable(assay  src/cli/main.c)
target_link_libraries(assay PRIVATE assay_cli)
set_target_properties(assay PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/bin)
add_dependencies(assay assay_runtime)

include(cmake/install.cmake)

if(ASSAY_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
