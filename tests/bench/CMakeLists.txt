# The programs of `make bench BENCH=engine`. No other target needs them.
add_executable(bench-record EXCLUDE_FROM_ALL record.cpp scene.cpp)
target_include_directories(bench-record PRIVATE ../support)
target_link_libraries(bench-record PRIVATE refit_kinds refit_sim refit_shared_libraries)
target_compile_definitions(bench-record PRIVATE REFIT_SOURCE_DIR="${PROJECT_SOURCE_DIR}")

add_executable(bench-play EXCLUDE_FROM_ALL play.cpp ballast.cpp)
target_link_libraries(bench-play PRIVATE refit_kinds refit_shared_libraries refit_allocator)
