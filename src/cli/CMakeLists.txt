find_package(CLI11 REQUIRED)

refit_folder(cli USES kinds sim authoring http LIBRARIES CLI11::CLI11)

# `plan` checks and defaults manifests by the schemas that the chart installs, so the plugin carries them.
file(GLOB definition_files CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/deploy/crds/*.yaml)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${definition_files})
foreach(file ${definition_files})
  file(READ ${file} definition)
  string(APPEND definitions "---\n${definition}")
endforeach()
file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/include/cli/definitions.inc CONTENT "R\"yaml(@definitions@)yaml\"\n" @ONLY)

# And the dashboard's files, so that the page loads nothing from elsewhere.
file(GLOB web_paths CONFIGURE_DEPENDS dashboard/web/*)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${web_paths})
foreach(file ${web_paths})
  file(READ ${file} content)
  cmake_path(GET file FILENAME name)
  string(APPEND web_files "{\"${name}\", R\"web(${content})web\"},\n")
endforeach()
file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/include/cli/web_files.inc CONTENT "@web_files@" @ONLY)
set_source_files_properties(dashboard/files.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

# CLI11 takes longer to compile than all the commands do, so its one user is compiled alone and unoptimised.
set_source_files_properties(command_line.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON COMPILE_OPTIONS -O0)

# Apart, so that a change to a kind's header recompiles none of their neighbours.
set_source_files_properties(forecast/kinds.cpp commands/node_hold.cpp commands/operations/operation_answer.cpp commands/operations/run.cpp
  PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

add_executable(kubectl-refit main.cpp)
target_link_libraries(kubectl-refit PRIVATE refit_cli refit_shared_libraries refit_allocator)
target_compile_definitions(kubectl-refit PRIVATE REFIT_HUGE_PAGES)
add_custom_command(TARGET kubectl-refit POST_BUILD WORKING_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}
  COMMAND ${CMAKE_COMMAND} -E create_symlink kubectl-refit kubectl-skyhook
  COMMAND ${CMAKE_COMMAND} -E create_symlink kubectl-refit kubectl-nodewright)
