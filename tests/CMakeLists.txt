assay_require(cmocka HEADER cmocka.h LIBRARIES cmocka PACKAGE libcmocka-dev)

# Each tests/unit/NAME_test.c is a cmocka program that may use every layer but the runtime.
file(GLOB unit_tests CONFIGURE_DEPENDS unit/*_test.c)
file(GLOB unit_support CONFIGURE_DEPENDS unit/support/*.c)
foreach(source ${unit_tests})
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source} ${unit_support})
  target_link_libraries(${name} PRIVATE assay_cli cmocka)
  target_include_directories(${name} PRIVATE unit)
  add_test(NAME unit.${name} COMMAND ${name})
endforeach()
