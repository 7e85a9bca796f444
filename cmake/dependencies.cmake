# Makes the target NAME of the first library found among LIBRARIES, or stops with the package that
# provides it.
function(assay_require name)
  cmake_parse_arguments(ARG "" "HEADER;PACKAGE" "LIBRARIES" ${ARGN})
  find_library(${name}_LIBRARY NAMES ${ARG_LIBRARIES} PATHS ${CMAKE_C_IMPLICIT_LINK_DIRECTORIES})
  if(ARG_HEADER)
    find_path(${name}_INCLUDE ${ARG_HEADER})
  endif()
  if(NOT ${name}_LIBRARY OR (ARG_HEADER AND NOT ${name}_INCLUDE))
    message(FATAL_ERROR "lib${ARG_LIBRARIES} or its header is missing. On Debian and Ubuntu install "
                        "${ARG_PACKAGE}, or run `make demo`. Elsewhere see docs/install.md.")
  endif()
  add_library(${name} INTERFACE)
  target_include_directories(${name} SYSTEM INTERFACE ${${name}_INCLUDE})
  target_link_libraries(${name} INTERFACE ${${name}_LIBRARY})
endfunction()

assay_require(libelf HEADER gelf.h LIBRARIES elf PACKAGE libelf-dev)
assay_require(elfutils HEADER elfutils/libdw.h LIBRARIES dw PACKAGE libdw-dev)
target_link_libraries(elfutils INTERFACE libelf)
assay_require(iberty LIBRARIES iberty PACKAGE libiberty-dev)
assay_require(sqlite HEADER sqlite3.h LIBRARIES sqlite3 PACKAGE libsqlite3-dev)
assay_require(jansson HEADER jansson.h LIBRARIES jansson PACKAGE libjansson-dev)

# Optional: it gives --events the names of each CPU's own events.
option(ASSAY_LIBPFM "Use libpfm4 if it is found" ON)
find_library(libpfm_LIBRARY pfm PATHS ${CMAKE_C_IMPLICIT_LINK_DIRECTORIES})
find_path(libpfm_INCLUDE perfmon/pfmlib_perf_event.h)
add_library(libpfm INTERFACE)
if(ASSAY_LIBPFM AND libpfm_LIBRARY AND libpfm_INCLUDE)
  target_include_directories(libpfm SYSTEM INTERFACE ${libpfm_INCLUDE})
  target_link_libraries(libpfm INTERFACE ${libpfm_LIBRARY})
  target_compile_definitions(libpfm INTERFACE HAVE_LIBPFM)
else()
  message(STATUS "Building without libpfm4: --events will not know each CPU's own names")
endif()

# Without Zydis 4, assay finds no loops, and says so.
option(ASSAY_ZYDIS "Decode machine code with Zydis, if it is there" ON)
add_library(zydis INTERFACE)
find_library(zydis_LIBRARY NAMES Zydis PATHS ${CMAKE_C_IMPLICIT_LINK_DIRECTORIES})
find_path(zydis_INCLUDE Zydis/Encoder.h) # Version 3 does not have this header.
if(ASSAY_ZYDIS AND zydis_LIBRARY AND zydis_INCLUDE)
  target_include_directories(zydis SYSTEM INTERFACE ${zydis_INCLUDE})
  target_link_libraries(zydis INTERFACE ${zydis_LIBRARY})
  target_compile_definitions(zydis INTERFACE HAVE_ZYDIS)
else()
  message(STATUS "Building without Zydis 4 (libzydis-dev): reports will have no loops")
endif()
