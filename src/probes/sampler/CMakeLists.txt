parscope_preloaded(sampler counter_group.cpp counters.cpp formula.cpp pace.cpp perf_event.cpp sampler.cpp signal.cpp
                   signal_stack.cpp trigger.cpp)
# PAPI is loaded on demand, so only its header and its file's name are used here.
if(TARGET parscope::papi)
  target_sources(parscope_sampler PRIVATE papi.cpp)
  target_include_directories(parscope_sampler SYSTEM PRIVATE ${papi_INCLUDE_DIR})
  file(REAL_PATH ${papi_LIBRARY} papi_file)
  target_compile_definitions(parscope_sampler PRIVATE PARSCOPE_PAPI_FILE="${papi_file}")
else()
  target_sources(parscope_sampler PRIVATE without_papi.cpp)
endif()
