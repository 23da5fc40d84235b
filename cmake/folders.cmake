# refit_folder(NAME [USES folder...] [LIBRARIES library...])
#
# Makes the library refit_NAME from the sources below the current folder, main.cpp apart. Its include
# path holds a link to this folder alone, so a header of a folder that is not in USES cannot be found.
function(refit_folder name)
  cmake_parse_arguments(arg "" "" "USES;LIBRARIES" ${ARGN})
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp *.hpp)
  list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
  list(TRANSFORM arg_USES PREPEND refit_)

  set(include_root ${PROJECT_BINARY_DIR}/include/${name})
  file(RELATIVE_PATH path ${PROJECT_SOURCE_DIR}/src ${CMAKE_CURRENT_SOURCE_DIR})
  cmake_path(GET path PARENT_PATH parent)
  file(MAKE_DIRECTORY ${include_root}/${parent})
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR} ${include_root}/${path} SYMBOLIC)

  add_library(refit_${name} STATIC ${sources} ${CMAKE_CURRENT_LIST_FILE})
  set_target_properties(refit_${name} PROPERTIES LINKER_LANGUAGE CXX REFIT_PRECOMPILED library)
  target_include_directories(refit_${name} PUBLIC ${include_root})
  target_link_libraries(refit_${name} PUBLIC ${arg_USES} PRIVATE ${arg_LIBRARIES})
endfunction()

# refit_tests(NAME USES folder... [LIBRARIES library...] [SOURCES file...])
#
# Makes the GoogleTest program NAME_tests from SOURCES, or else from all the sources below tests/NAME.
function(refit_tests name)
  cmake_parse_arguments(arg "" "" "USES;LIBRARIES;SOURCES" ${ARGN})
  if(NOT arg_SOURCES)
    file(GLOB_RECURSE arg_SOURCES CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/tests/${name}/*.cpp)
  endif()
  list(TRANSFORM arg_USES PREPEND refit_)

  add_executable(${name}_tests ${arg_SOURCES})
  set_target_properties(${name}_tests PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests REFIT_PRECOMPILED test)
  # Test code takes several times longer to optimise than to run.
  target_compile_options(${name}_tests PRIVATE -O0)
  target_compile_definitions(${name}_tests PRIVATE REFIT_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
  target_include_directories(${name}_tests PRIVATE ${PROJECT_SOURCE_DIR}/tests/${name} ${PROJECT_SOURCE_DIR}/tests/support)
  target_link_libraries(${name}_tests PRIVATE ${arg_USES} ${arg_LIBRARIES} refit_shared_libraries
    GTest::gmock GTest::gtest_main)
  add_test(NAME ${name} COMMAND ${name}_tests --gtest_brief=1 --gtest_filter=-*NodeWrightOnly*${refit_tests_left_out})
endfunction()
