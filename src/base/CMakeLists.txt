# refit_base names no libraries, because the agent links them statically and the rest dynamically.
refit_folder(base)
target_link_libraries(refit_base PUBLIC Boost::headers)
set_source_files_properties(release.cpp PROPERTIES COMPILE_DEFINITIONS REFIT_VERSION="v${PROJECT_VERSION}")

find_package(absl REQUIRED GLOBAL)
find_package(OpenSSL REQUIRED GLOBAL)
find_package(spdlog REQUIRED GLOBAL)
pkg_check_modules(yaml REQUIRED IMPORTED_TARGET GLOBAL yaml-0.1)
pkg_check_modules(re2 REQUIRED IMPORTED_TARGET GLOBAL re2)
set_source_files_properties(log.cpp PROPERTIES
  COMPILE_DEFINITIONS "$<TARGET_PROPERTY:spdlog::spdlog,INTERFACE_COMPILE_DEFINITIONS>")

add_library(refit_shared_libraries INTERFACE)
target_link_libraries(refit_shared_libraries INTERFACE
  refit_base Boost::json absl::strings absl::time OpenSSL::SSL spdlog::spdlog PkgConfig::yaml PkgConfig::re2)
