file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_executable(simulate ${sources})
set_target_properties(simulate PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests UNITY_BUILD_BATCH_SIZE 8)
# The time goes to the engine and the world, which are optimised as the build type says.
target_compile_options(simulate PRIVATE -O0)
target_include_directories(simulate PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(simulate PRIVATE refit_engine refit_sim refit_shared_libraries)
