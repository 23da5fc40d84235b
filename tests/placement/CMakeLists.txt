# The programs of `make test-placement` and `make bench-placement`. No other target needs them.
foreach(program judge scale)
  add_executable(placement-${program} EXCLUDE_FROM_ALL ${CMAKE_CURRENT_LIST_DIR}/${program}.cpp)
  target_link_libraries(placement-${program} PRIVATE refit_planner refit_shared_libraries)
endforeach()
