refit_folder(agent USES base)
set_source_files_properties(static_fmt.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

# The agent is static because it lives on in the host's root, where it can rely on no library.
pkg_check_modules(agent_libraries REQUIRED absl_strings absl_time libssl libcrypto re2 yaml-0.1)

add_executable(refit-agent main.cpp)
target_link_options(refit-agent PRIVATE -static LINKER:--gc-sections)
target_link_libraries(refit-agent PRIVATE refit_agent refit_base Boost::json
  -Wl,--start-group ${agent_libraries_STATIC_LIBRARIES} -Wl,--end-group)
