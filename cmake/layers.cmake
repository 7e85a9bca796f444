# Makes the library assay_NAME of all of src/NAME. The other arguments are the layers and outside
# libraries that it may use. Files that are not C can be built in with EMBED (base/embed.h).
function(assay_layer name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/${name}/*.c)
  file(GLOB_RECURSE embedded CONFIGURE_DEPENDS src/${name}/*.sql src/${name}/*.css)
  list(FILTER sources EXCLUDE REGEX "/main\\.c$")
  add_library(assay_${name} STATIC ${sources} src/base/embed.h)
  set_target_properties(assay_${name} PROPERTIES LINKER_LANGUAGE C)
  set_source_files_properties(${sources} PROPERTIES OBJECT_DEPENDS "${embedded}")
  target_compile_definitions(assay_${name} PRIVATE EMBED_FOLDER="${PROJECT_SOURCE_DIR}/src/")
  foreach(used ${ARGN})
    if(TARGET assay_${used})
      set(used assay_${used})
    endif()
    target_link_libraries(assay_${name} PUBLIC ${used})
  endforeach()
  if(ASSAY_SANITIZE)
    # -Og compiles in half the time of -O2, and removes fewer of the accesses that are to be checked.
    target_compile_options(assay_${name} PUBLIC -fsanitize=address,undefined
                                                -fno-sanitize-recover=all -Og)
    target_link_options(assay_${name} PUBLIC -fsanitize=address,undefined)
  endif()
endfunction()
