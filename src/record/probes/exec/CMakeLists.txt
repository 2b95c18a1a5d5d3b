file(GLOB sources CONFIGURE_DEPENDS *.cpp)
parscope_preloaded(exec ${sources})
# It runs before any library may be called, so its loops must not become calls.
set_source_files_properties(variables.cpp PROPERTIES COMPILE_OPTIONS -fno-builtin)
# The library's own code finds the variables that are hidden from the program.
target_link_options(parscope_exec INTERFACE LINKER:--wrap=getenv)
