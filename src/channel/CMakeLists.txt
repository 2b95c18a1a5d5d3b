parscope_preloaded(channel launcher.cpp meeting.cpp rendezvous.cpp)
target_sources(parscope_channel PRIVATE loadable.cpp)
