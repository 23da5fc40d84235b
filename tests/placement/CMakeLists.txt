# The program of `make test-placement`. No other target needs it.
add_executable(placement-judge EXCLUDE_FROM_ALL judge.cpp)
target_link_libraries(placement-judge PRIVATE refit_placement refit_shared_libraries)
