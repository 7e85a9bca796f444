# The guest in the user's process. It needs the C library alone.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c *.S ../record/*.c)
add_library(assay_runtime SHARED ${sources})
set_target_properties(assay_runtime PROPERTIES
  OUTPUT_NAME assay-runtime
  LIBRARY_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/lib/assay
  C_VISIBILITY_PRESET hidden)
install(TARGETS assay_runtime LIBRARY DESTINATION lib/assay)
