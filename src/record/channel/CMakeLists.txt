parscope_preloaded(channel ancestors.cpp daemonize.cpp formula.cpp hydra.cpp launcher.cpp loadable.cpp socket_address.cpp
                   perf_event.cpp rendezvous.cpp script.cpp)
