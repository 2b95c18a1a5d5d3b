file(GLOB sources CONFIGURE_DEPENDS *.cpp)
parscope_preloaded(machine ${sources})
