file(GLOB sources CONFIGURE_DEPENDS *.cpp)
parscope_preloaded(io ${sources})
