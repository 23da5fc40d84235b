# The plugin as one file that runs on any Linux: bin/static/kubectl-refit. Only a release builds it.

# Debian's libcurl.a needs Kerberos, of which there is no static library. This one speaks HTTP alone.
include(ExternalProject)
set(curl_source ${PROJECT_SOURCE_DIR}/.tools/curl-source)
set(curl_library ${CMAKE_CURRENT_BINARY_DIR}/curl/lib/libcurl.a)
ExternalProject_Add(small-curl
  EXCLUDE_FROM_ALL ON
  SOURCE_DIR ${curl_source}
  BINARY_DIR curl
  DOWNLOAD_COMMAND ""
  CMAKE_ARGS --log-level=WARNING -Wno-dev -DCMAKE_TOOLCHAIN_FILE=${CMAKE_TOOLCHAIN_FILE}
    "-DCMAKE_C_FLAGS=-O2 -fstack-protector-strong -D_FORTIFY_SOURCE=2 -ffunction-sections"
    -DBUILD_SHARED_LIBS=OFF -DBUILD_CURL_EXE=OFF -DBUILD_TESTING=OFF -DENABLE_MANUAL=OFF
    -DHTTP_ONLY=ON -DUSE_NGHTTP2=ON -DCURL_USE_OPENSSL=ON -DCURL_DISABLE_OPENSSL_AUTO_LOAD_CONFIG=ON
    -DUSE_LIBIDN2=OFF -DCURL_USE_LIBPSL=OFF -DCURL_USE_LIBSSH2=OFF
    -DCURL_DISABLE_COOKIES=ON -DCURL_DISABLE_NETRC=ON -DCURL_DISABLE_NTLM=ON
    -DCURL_CA_BUNDLE=none -DCURL_CA_PATH=none -DCURL_CA_FALLBACK=ON
    # It finds this out by running a program, which a cross build cannot.
    -DHAVE_POLL_FINE=1
  BUILD_COMMAND ${CMAKE_COMMAND} --build . --parallel 1 -- --quiet
  BUILD_ALWAYS ON
  BUILD_BYPRODUCTS ${curl_library}
  INSTALL_COMMAND "")

set(zone_folder ${CMAKE_SYSROOT}/usr/share/zoneinfo)
add_custom_command(OUTPUT zone_table.cpp DEPENDS zone_table.cmake ${zone_folder}/tzdata.zi
  COMMAND ${CMAKE_COMMAND} -DFOLDER=${zone_folder} -DOUTPUT=zone_table.cpp -P ${CMAKE_CURRENT_SOURCE_DIR}/zone_table.cmake)
add_library(zone_table OBJECT EXCLUDE_FROM_ALL ${CMAKE_CURRENT_BINARY_DIR}/zone_table.cpp)
set_target_properties(zone_table PROPERTIES UNITY_BUILD OFF EXPORT_COMPILE_COMMANDS OFF)
target_include_directories(zone_table PRIVATE .)

pkg_check_modules(plugin_libraries REQUIRED absl_strings absl_time libssl libcrypto re2 yaml-0.1 zlib)

# Debian has no static spdlog either. Compiled here, log.cpp takes it from its headers.
add_executable(static-plugin EXCLUDE_FROM_ALL ../cli/main.cpp ../base/log.cpp ../allocator.cpp host.cpp zones.cpp)
set_target_properties(static-plugin PROPERTIES REFIT_STATIC ON
  OUTPUT_NAME kubectl-refit RUNTIME_OUTPUT_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/static)
add_dependencies(static-plugin small-curl)
target_link_options(static-plugin PRIVATE -static-pie LINKER:--gc-sections
  LINKER:--wrap=X509_get_default_cert_file,--wrap=X509_get_default_cert_dir)
# As refit_base's, they are linked after all that needs them.
add_library(static_libraries INTERFACE)
target_link_libraries(static_libraries INTERFACE Boost::json
  -Wl,--start-group ${curl_library} nghttp2 ${plugin_libraries_STATIC_LIBRARIES} jemalloc_pic -Wl,--end-group)
target_link_libraries(refit_base INTERFACE $<$<BOOL:$<TARGET_PROPERTY:REFIT_STATIC>>:static_libraries>)
target_link_libraries(static-plugin PRIVATE refit_cli zone_table)
