# Builds viewer/ into viewer.js and viewer.css in the build folder, which src/explorer embeds.
# Without Node, or without its packages, both are empty and pages have the one-page report alone.
set(ASSAY_VIEWER ON CACHE STRING "The page's interactive views: ON if Node is there, OFF, REQUIRED")
set(viewer_source ${PROJECT_SOURCE_DIR}/viewer)
set(viewer_folder ${CMAKE_BINARY_DIR}/viewer)
set(esbuild ${viewer_folder}/node_modules/.bin/esbuild)
find_program(NPM npm)

set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${viewer_source}/package-lock.json)
file(SHA256 ${viewer_source}/package-lock.json lock)
if(ASSAY_VIEWER AND NPM AND NOT (EXISTS ${esbuild} AND lock STREQUAL "${viewer_lock}"))
  file(REMOVE_RECURSE ${viewer_folder})
  file(COPY ${viewer_source}/package.json ${viewer_source}/package-lock.json ${viewer_source}/.npmrc
       DESTINATION ${viewer_folder})
  execute_process(COMMAND ${NPM} ci --omit=dev --prefer-offline --fetch-retries=0 --silent
                  WORKING_DIRECTORY ${viewer_folder} TIMEOUT 120)
  set(viewer_lock ${lock} CACHE INTERNAL "The lock file whose packages are installed")
endif()

if(ASSAY_VIEWER AND EXISTS ${esbuild})
  # Pages are passed on alone, so each carries these in a comment of the kind that esbuild keeps.
  file(READ ${viewer_folder}/node_modules/preact/LICENSE preact)
  file(READ ${viewer_folder}/node_modules/uplot/LICENSE uplot)
  set(licences "assay and its pages hold Preact and uPlot.\n\nPreact\n\n${preact}\nuPlot\n\n${uplot}")
  file(GENERATE OUTPUT ${viewer_folder}/licences.js CONTENT "/*! ${licences}\n*/\n")
  file(GENERATE OUTPUT ${viewer_folder}/viewer-licences.txt CONTENT "${licences}\n")
  install(FILES ${viewer_folder}/viewer-licences.txt DESTINATION share/doc/assay)

  # esbuild writes "</script" and "</style" so that they cannot end the element that holds them.
  file(GLOB_RECURSE viewer_files CONFIGURE_DEPENDS ${viewer_source}/src/*)
  add_custom_command(
    OUTPUT ${viewer_folder}/viewer.js ${viewer_folder}/viewer.css VERBATIM
    DEPENDS ${viewer_files} ${viewer_source}/package-lock.json
    COMMAND ${CMAKE_COMMAND} -E env NODE_PATH=${viewer_folder}/node_modules ${esbuild}
            ${viewer_source}/src/main.tsx --bundle --minify --target=es2022 --log-level=warning
            --inject:${viewer_folder}/licences.js --outfile=${viewer_folder}/viewer.js)
else()
  set(remedy "It needs Node 18 or later with npm, and npm's registry once.")
  if(ASSAY_VIEWER STREQUAL "REQUIRED")
    message(FATAL_ERROR "The viewer cannot be built. ${remedy}")
  elseif(ASSAY_VIEWER)
    message(WARNING "Building without the viewer: pages will have the one-page report alone. "
                    "${remedy}")
  endif()
  # In a folder of their own, or a later build with Node would take them for up to date.
  set(viewer_folder ${CMAKE_BINARY_DIR}/no-viewer)
  file(GENERATE OUTPUT ${viewer_folder}/viewer.js CONTENT "")
  file(GENERATE OUTPUT ${viewer_folder}/viewer.css CONTENT "")
endif()

set(viewer_bundle ${viewer_folder}/viewer.js ${viewer_folder}/viewer.css)
add_custom_target(viewer DEPENDS ${viewer_bundle})
add_dependencies(assay_explorer viewer)
set_source_files_properties(src/explorer/bundle.c PROPERTIES OBJECT_DEPENDS "${viewer_bundle}"
                            COMPILE_DEFINITIONS VIEWER_FOLDER="${viewer_folder}/")
