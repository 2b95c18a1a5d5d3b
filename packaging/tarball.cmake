# The toolchain of the tarball for x86-64: conda-forge's compiler and libraries, which scripts/package has put beside
# the build folder. Nothing of this machine may be found, since it would ask for a newer glibc.
get_filename_component(beside ${CMAKE_CURRENT_LIST_DIR}/../build/packaging ABSOLUTE)
set(CMAKE_C_COMPILER ${beside}/compiler/bin/x86_64-conda-linux-gnu-gcc)
set(CMAKE_CXX_COMPILER ${beside}/compiler/bin/x86_64-conda-linux-gnu-g++)
set(CMAKE_FIND_ROOT_PATH ${beside}/libraries ${beside}/from-debian)
set(CMAKE_FIND_ROOT_PATH_MODE_INCLUDE ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_LIBRARY ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_PROGRAM NEVER)
set(CMAKE_EXE_LINKER_FLAGS_INIT "-Wl,--as-needed")
set(CMAKE_MODULE_LINKER_FLAGS_INIT "-Wl,--as-needed")
set(CUDAToolkit_ROOT ${beside}/libraries)
