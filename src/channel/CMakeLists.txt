parscope_preloaded(channel ancestors.cpp detached.cpp hydra.cpp launcher.cpp loadable.cpp meeting.cpp rendezvous.cpp)
