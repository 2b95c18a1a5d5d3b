parscope_preloaded(channel launcher.cpp rendezvous.cpp)
