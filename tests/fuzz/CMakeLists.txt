# Every build compiles the targets and replays their seeds. Only REFIT_SANITIZE has a libFuzzer to run them.
file(GLOB sources CONFIGURE_DEPENDS targets/*.cpp)
add_library(refit_fuzz STATIC ${sources})
target_compile_options(refit_fuzz PRIVATE -O0)
target_include_directories(refit_fuzz PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(refit_fuzz PUBLIC refit_agent refit_operator refit_sim refit_shared_libraries)
# The agent's library names none of those it needs, and so can come after them.
target_link_options(refit_fuzz PUBLIC LINKER:--no-as-needed)

refit_tests(fuzz USES fuzz SOURCES replay_test.cpp)

if(REFIT_SANITIZE)
  add_executable(fuzzer fuzzer.cpp)
  set_target_properties(fuzzer PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
  target_link_options(fuzzer PRIVATE -fsanitize=fuzzer)
else()
  add_library(fuzzer OBJECT fuzzer.cpp)
endif()
target_link_libraries(fuzzer PRIVATE refit_fuzz)
