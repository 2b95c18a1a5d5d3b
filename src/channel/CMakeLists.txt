parscope_preloaded(channel ancestors.cpp detached.cpp formula.cpp hydra.cpp launcher.cpp loadable.cpp meeting.cpp
                   perf_event.cpp rendezvous.cpp)
