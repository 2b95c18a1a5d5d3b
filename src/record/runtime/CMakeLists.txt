add_subdirectory(unwind)
parscope_preloaded(thinning thinning.cpp)
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX "/(mappings|own_stack|thinning).cpp$")
parscope_preloaded(runtime ${sources} ${arch}/syscall.cpp ${arch}/trampoline.cpp)
# See next.cpp.
target_link_options(parscope_runtime INTERFACE LINKER:--wrap=dlsym)

# See system_calls.hpp.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS system_calls.def)
file(STRINGS system_calls.def wrapped REGEX "^PARSCOPE_CALL")
list(TRANSFORM wrapped REPLACE "^PARSCOPE_CALL\\(([a-z_0-9]+),.*" "LINKER:--wrap=\\1")
target_link_options(parscope_runtime INTERFACE ${wrapped} LINKER:--wrap=syscall LINKER:--wrap=clock_gettime)
