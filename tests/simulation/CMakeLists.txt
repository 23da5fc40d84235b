# Optimised as the build type says, unlike the other tests: the linker would give the engine this program's
# unoptimised copies of inline functions.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_executable(simulate ${sources})
set_target_properties(simulate PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests REFIT_PRECOMPILED library)
target_include_directories(simulate PRIVATE ${CMAKE_CURRENT_SOURCE_DIR} ../support)
# The shared libraries' compile flags would not match those of the precompiled header.
target_link_libraries(simulate PRIVATE refit_kinds refit_sim $<LINK_ONLY:refit_shared_libraries> refit_allocator)
target_compile_definitions(simulate PRIVATE REFIT_HUGE_PAGES)
