# The guest in the user's process. It needs the C library alone.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c *.S ../record/*.c)
add_library(assay_runtime SHARED ${sources})
set_target_properties(assay_runtime PROPERTIES
  OUTPUT_NAME assay-runtime
  LIBRARY_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/lib/assay
  C_VISIBILITY_PRESET hidden
  LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/arch/x86_64/versions.map)

# It is always optimised, since it must use little of the program's stack and time. It leaves the
# floating-point registers alone, and has unwind tables for the exceptions that pass through it.
target_compile_options(assay_runtime PRIVATE
  -O2 -mgeneral-regs-only -ftls-model=initial-exec -fasynchronous-unwind-tables
  -fno-stack-protector -fcf-protection=none -U_FORTIFY_SOURCE -fno-delete-null-pointer-checks
  -Wno-strict-prototypes)

# now: lazy binding would take kilobytes of stack in a signal handler.
# initfirst: other libraries' constructors are part of the program, and are measured.
target_link_options(assay_runtime PRIVATE
  "LINKER:-z,now,-z,initfirst,-z,nodelete,-z,noexecstack,-z,defs"
  "LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/arch/x86_64/versions.map")

install(TARGETS assay_runtime LIBRARY DESTINATION lib/assay)
