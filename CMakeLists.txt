cmake_minimum_required(VERSION 3.25)
project(refit VERSION 0.1.0 LANGUAGES CXX)

option(REFIT_TESTS "Define the test programs" ON)
option(REFIT_SANITIZE "Build with ASan and UBSan, and define the fuzzer; needs Clang" OFF)

set(CMAKE_CXX_STANDARD 23)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_CXX_FLAGS_RELEASE "-O2")

add_compile_options(-Wall -Wextra -Wshadow=local -Werror -Wno-missing-field-initializers
  # g++ 12 reports both wrongly inside std::string and std::optional at -O2 (GCC bugs 105329 and 80635).
  -Wno-restrict -Wno-maybe-uninitialized
  -fstack-protector-strong -fno-plt)
if(CMAKE_CXX_COMPILER_ID STREQUAL Clang)
  # libstdc++ 12's stable_sort calls a function that it has itself deprecated, which only Clang reports.
  add_compile_options(-Wno-unknown-warning-option -Wno-deprecated-declarations)
endif()
if(CMAKE_SYSTEM_PROCESSOR STREQUAL aarch64)
  # Fused multiplication rounds differently, and a plan made on one architecture must hold on the other.
  add_compile_options(-ffp-contract=off -Wno-psabi)
endif()
add_compile_definitions(_GLIBCXX_ASSERTIONS)
if(REFIT_SANITIZE)
  add_compile_options(-fsanitize=address,undefined -fno-sanitize-recover=all -gline-tables-only)
  add_link_options(-fsanitize=address,undefined)
endif()

include(cmake/ccache.cmake)
include(cmake/folders.cmake)
include(cmake/precompiled.cmake)
include(cmake/targets.cmake)
include(cmake/unity.cmake)
find_package(PkgConfig REQUIRED)
# Boost.JSON is many small functions, and as a shared library each call to one costs a jump.
set(Boost_USE_STATIC_LIBS ON)
find_package(Boost 1.81 REQUIRED COMPONENTS json)

# For programs that run the engine for long: with glibc's allocator it takes a quarter more CPU.
# The sanitizers bring their own.
add_library(refit_allocator INTERFACE)
if(NOT REFIT_SANITIZE)
  pkg_check_modules(jemalloc REQUIRED IMPORTED_TARGET jemalloc)
  target_link_libraries(refit_allocator INTERFACE PkgConfig::jemalloc)
  target_sources(refit_allocator INTERFACE ${PROJECT_SOURCE_DIR}/src/allocator.cpp)
endif()

file(GLOB kinds CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}/src src/kinds/*)
foreach(folder base model planner/core planner/placement planner/gate planner/steps kube http engine ${kinds}
    sim operator agent authoring cli static_plugin)
  add_subdirectory(src/${folder})
endforeach()

if(REFIT_SANITIZE)
  include(cmake/sanitized.cmake)
endif()

if(REFIT_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()

# Last, because both depend on settings that a folder may make after it has defined a target.
refit_get_targets(targets ${PROJECT_SOURCE_DIR})
foreach(target ${targets})
  refit_group_sources(${target})
  refit_use_precompiled_header(${target})
endforeach()
