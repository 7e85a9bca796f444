# Takes the runtime from the build in ASSAY_RUNTIME_FROM, after bringing it up to date there. No
# option of a build changes what the runtime does, so the tests' builds need compile it only once.
add_custom_target(assay_runtime
  COMMAND ${CMAKE_COMMAND} -E env MAKEFLAGS=--silent
          ${CMAKE_COMMAND} --build ${ASSAY_RUNTIME_FROM} --target assay_runtime
  COMMAND ${CMAKE_COMMAND} -E rm -rf ${CMAKE_BINARY_DIR}/lib/assay
  COMMAND ${CMAKE_COMMAND} -E copy_directory ${ASSAY_RUNTIME_FROM}/lib/assay
          ${CMAKE_BINARY_DIR}/lib/assay
  VERBATIM)
install(DIRECTORY ${CMAKE_BINARY_DIR}/lib/assay DESTINATION lib)
