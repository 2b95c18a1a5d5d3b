# The library that is preloaded into the program: the runtime and the probes.
set(probes mpi sampler io blocking heap machine regions math openmp cuda python exec)

add_library(parscope_preload SHARED)
target_link_libraries(parscope_preload PRIVATE parscope_channel parscope_clock parscope_runtime parscope_thinning
                      parscope_unwind parscope_mpi_abis)
foreach(probe IN LISTS probes)
  add_subdirectory(${probe})
  target_link_libraries(parscope_preload PRIVATE parscope_${probe})
endforeach()
parscope_link_for_program(parscope_preload parscope)
target_link_options(parscope_preload PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
# It keeps the small variables together, apart from the tables. Each page that a process touches costs it a fault.
target_link_options(parscope_preload PRIVATE LINKER:--sort-section=alignment)

# LD_PRELOAD names the library by way of $PLATFORM, for which glibc's loader puts one of these: see record/launch/environment.cpp.
set(platforms ${CMAKE_SYSTEM_PROCESSOR})
if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  list(APPEND platforms haswell xeon_phi)
  # 32-bit programs get an empty one.
  set(empty ${PROJECT_BINARY_DIR}/lib/parscope/i686/libparscope.so)
  file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/lib/parscope/i686)
  execute_process(COMMAND ${CMAKE_C_COMPILER} -m32 -shared -nostdlib -x c /dev/null -o ${empty} ERROR_QUIET)
  install(FILES ${empty} DESTINATION lib/parscope/i686 OPTIONAL)
endif()
foreach(platform IN LISTS platforms)
  file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/lib/parscope/${platform})
  file(CREATE_LINK ../libparscope.so ${PROJECT_BINARY_DIR}/lib/parscope/${platform}/libparscope.so SYMBOLIC)
  install(DIRECTORY ${PROJECT_BINARY_DIR}/lib/parscope/${platform} DESTINATION lib/parscope)
endforeach()
