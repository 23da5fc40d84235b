pkg_check_modules(prometheus REQUIRED IMPORTED_TARGET prometheus-cpp-core)

refit_folder(operator USES kinds http LIBRARIES OpenSSL::SSL PkgConfig::prometheus)
# Apart, so that a change elsewhere in the folder does not recompile what includes a kind.
set_source_files_properties(admission.cpp steering.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

add_executable(refit-operator main.cpp)
target_link_libraries(refit-operator PRIVATE refit_operator refit_shared_libraries refit_allocator)
