file(GLOB sources CONFIGURE_DEPENDS *.cpp)
parscope_preloaded(heap ${sources})
# The compiler must not turn the wrappers' calls into calls of the wrappers, and a small block must pass in one jump.
target_compile_options(parscope_heap PRIVATE -fno-builtin-malloc -fno-builtin-calloc -fno-builtin-realloc
                       -fno-builtin-free -fno-stack-protector)
