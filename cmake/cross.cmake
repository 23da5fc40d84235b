# The toolchain for the other of amd64 and arm64, whose libraries `tools/setup cross` has unpacked.
set(CMAKE_SYSTEM_NAME Linux)
if(CMAKE_HOST_SYSTEM_PROCESSOR STREQUAL aarch64)
  set(CMAKE_SYSTEM_PROCESSOR x86_64)
else()
  set(CMAKE_SYSTEM_PROCESSOR aarch64)
endif()
set(triplet ${CMAKE_SYSTEM_PROCESSOR}-linux-gnu)
file(REAL_PATH ${CMAKE_CURRENT_LIST_DIR}/../.tools/cross/root CMAKE_SYSROOT)

set(CMAKE_C_COMPILER ${triplet}-gcc)
set(CMAKE_CXX_COMPILER ${triplet}-g++)
# The compiler would prefer its own copies of the C and C++ libraries, which get no security fixes.
file(GLOB runtime ${CMAKE_SYSROOT}/usr/lib/gcc/${triplet}/*)
set(CMAKE_EXE_LINKER_FLAGS_INIT "-B${runtime} -B${CMAKE_SYSROOT}/usr/lib/${triplet}")
foreach(folder lib usr/lib)
  string(APPEND CMAKE_EXE_LINKER_FLAGS_INIT " -Wl,-rpath-link,${CMAKE_SYSROOT}/${folder}/${triplet}")
endforeach()
set(CMAKE_SKIP_RPATH ON)

set(CMAKE_FIND_ROOT_PATH_MODE_PROGRAM NEVER)
foreach(kind LIBRARY INCLUDE PACKAGE)
  set(CMAKE_FIND_ROOT_PATH_MODE_${kind} ONLY)
endforeach()
set(ENV{PKG_CONFIG_SYSROOT_DIR} ${CMAKE_SYSROOT})
set(ENV{PKG_CONFIG_LIBDIR} ${CMAKE_SYSROOT}/usr/lib/${triplet}/pkgconfig:${CMAKE_SYSROOT}/usr/share/pkgconfig)

# QEMU cannot do what these tests rely on.
string(JOIN : refit_tests_left_out ""
  # Adopting orphans, with PR_SET_CHILD_SUBREAPER.
  UnrulyStep.SeesItsOrphansDisappear UnrulyStep.WhoseChildLetsGoOfItsOutputEndsWithAWarning
  # ptrace.
  TheJournal.StartsNothingAfterSigtermAndFinishesWhatHasBegun
  # Having posix_spawn say that a program is missing.
  Wire.APluginsFailureIsExplained)
