# ccache refuses a unit with a precompiled header unless it may ignore what the header defines, the time macros,
# and that the header was written a moment ago. The base folder lets clones and build folders share results.
if(CMAKE_CXX_COMPILER_LAUNCHER MATCHES "(^|/)ccache$")
  list(PREPEND CMAKE_CXX_COMPILER_LAUNCHER env
    CCACHE_SLOPPINESS=pch_defines,time_macros,include_file_mtime,include_file_ctime
    CCACHE_BASEDIR=${PROJECT_SOURCE_DIR})
endif()
