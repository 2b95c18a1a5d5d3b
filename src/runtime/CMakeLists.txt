add_subdirectory(unwind)
parscope_preloaded(thinning thinning.cpp)
parscope_preloaded(runtime log.cpp memory.cpp polls.cpp process.cpp shared.cpp site.cpp thread.cpp)
