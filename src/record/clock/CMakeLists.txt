parscope_preloaded(clock clock.cpp)
