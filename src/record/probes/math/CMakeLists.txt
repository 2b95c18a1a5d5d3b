file(GLOB sources CONFIGURE_DEPENDS *.cpp)
parscope_preloaded(math ${sources})
target_compile_options(parscope_math PRIVATE -fno-stack-protector -fno-tree-slp-vectorize)
