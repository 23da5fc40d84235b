# What REFIT_SANITIZE needs beyond its flags. One build serves both the sanitized tests and the fuzzer.

# libFuzzer must see which branches of a parser an input takes.
foreach(folder base model kube operator agent)
  target_compile_options(refit_${folder} PRIVATE -fsanitize=fuzzer-no-link)
endforeach()
# Most of the fuzzer's time is spent in these. Optimising the rest would take longer than it saves.
foreach(folder base model)
  target_compile_options(refit_${folder} PRIVATE -O1)
endforeach()

# ASan cannot be linked statically and needs a real /proc, which the agent's tests deny it. They run an agent
# from a build of its own instead, in which undefined behaviour is a trap and so needs no run-time library.
include(ExternalProject)
set_target_properties(refit-agent PROPERTIES EXCLUDE_FROM_ALL ON)
set(trapping_agent ${PROJECT_BINARY_DIR}/trapping/bin/refit-agent)
ExternalProject_Add(trapping-agent
  SOURCE_DIR ${PROJECT_SOURCE_DIR}
  BINARY_DIR ${PROJECT_BINARY_DIR}/trapping
  CMAKE_ARGS -DREFIT_TESTS=OFF -DCMAKE_CXX_COMPILER=${CMAKE_CXX_COMPILER}
    -DCMAKE_CXX_COMPILER_LAUNCHER=$CACHE{CMAKE_CXX_COMPILER_LAUNCHER}
    "-DCMAKE_CXX_FLAGS=-fsanitize=undefined -fsanitize-trap=undefined"
  BUILD_COMMAND ${CMAKE_COMMAND} --build . --parallel 1 --target refit-agent
  BUILD_ALWAYS ON
  INSTALL_COMMAND "")
