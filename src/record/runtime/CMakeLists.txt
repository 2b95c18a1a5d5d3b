add_subdirectory(unwind)
parscope_preloaded(thinning thinning.cpp)
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX "/(mappings|own_stack|thinning).cpp$")
parscope_preloaded(runtime ${sources} ${arch}/syscall.cpp ${arch}/trampoline.cpp)
# See next.cpp.
target_link_options(parscope_runtime INTERFACE LINKER:--wrap=dlsym)
