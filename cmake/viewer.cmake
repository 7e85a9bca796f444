# Builds viewer/ into viewer.js and viewer.css in the build folder, which src/explorer embeds.
# Without Node, or without its packages, both are empty and pages have the one-page report alone.
option(ASSAY_VIEWER "Build the interactive views of the HTML page, if Node is there" ON)
set(viewer_source ${PROJECT_SOURCE_DIR}/viewer)
set(viewer_folder ${CMAKE_BINARY_DIR}/viewer)
set(viewer_bundle ${viewer_folder}/viewer.js ${viewer_folder}/viewer.css)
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
  file(GLOB_RECURSE viewer_files CONFIGURE_DEPENDS ${viewer_source}/src/*)
  add_custom_command(
    OUTPUT ${viewer_bundle} DEPENDS ${viewer_files} ${viewer_source}/package-lock.json VERBATIM
    COMMAND ${CMAKE_COMMAND} -E env NODE_PATH=${viewer_folder}/node_modules ${esbuild}
            ${viewer_source}/src/main.tsx --bundle --minify --target=es2022 --log-level=warning
            --outfile=${viewer_folder}/viewer.js)
else()
  if(ASSAY_VIEWER)
    message(WARNING "Building without the viewer: pages will have the one-page report alone. "
                    "It needs npm, and npm's registry once.")
  endif()
  file(MAKE_DIRECTORY ${viewer_folder})
  foreach(file ${viewer_bundle})
    file(GENERATE OUTPUT ${file} CONTENT "")
  endforeach()
endif()

add_custom_target(viewer DEPENDS ${viewer_bundle})
add_dependencies(assay_explorer viewer)
set_source_files_properties(src/explorer/bundle.c PROPERTIES OBJECT_DEPENDS "${viewer_bundle}"
                            COMPILE_DEFINITIONS VIEWER_FOLDER="${viewer_folder}/")
