parscope_preloaded(sampler actions.cpp counters.cpp pace.cpp perf_event.cpp renewal.cpp sampler.cpp signal_frame.cpp
                   signal_stack.cpp tick_weight.cpp trigger.cpp ${arch}/signal_entry.cpp)
if(TARGET parscope::papi)
  target_sources(parscope_sampler PRIVATE papi.cpp)
  target_link_libraries(parscope_sampler PRIVATE parscope::papi)
else()
  target_sources(parscope_sampler PRIVATE without_papi.cpp)
endif()
