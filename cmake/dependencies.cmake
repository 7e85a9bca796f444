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
