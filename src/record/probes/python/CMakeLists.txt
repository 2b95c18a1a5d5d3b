parscope_preloaded(python interpreter.cpp)
