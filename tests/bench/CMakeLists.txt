# The programs of `make bench BENCH=engine` and `BENCH=training`. No other target needs them.
add_executable(bench-record EXCLUDE_FROM_ALL record.cpp scene.cpp)
target_include_directories(bench-record PRIVATE ../support)
target_link_libraries(bench-record PRIVATE refit_kinds refit_sim refit_shared_libraries)
target_compile_definitions(bench-record PRIVATE REFIT_SOURCE_DIR="${PROJECT_SOURCE_DIR}")

add_executable(bench-play EXCLUDE_FROM_ALL play.cpp ballast.cpp)
target_link_libraries(bench-play PRIVATE refit_kinds refit_shared_libraries refit_allocator)

add_executable(bench-training EXCLUDE_FROM_ALL training.cpp gang_scheduler.cpp)
target_include_directories(bench-training PRIVATE ../support)
target_link_libraries(bench-training PRIVATE refit_kinds refit_sim refit_shared_libraries refit_allocator)
target_compile_definitions(bench-training PRIVATE REFIT_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
