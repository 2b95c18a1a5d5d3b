parscope_preloaded(sampler actions.cpp counters.cpp pace.cpp perf_event.cpp renewal.cpp sampler.cpp signal_frame.cpp
                   signal_stack.cpp tick_weight.cpp trigger.cpp ${arch}/signal_entry.cpp)
if(TARGET parscope::papi)
  target_sources(parscope_sampler PRIVATE papi.cpp)
  target_link_libraries(parscope_sampler PRIVATE parscope::papi)
else()
  target_sources(parscope_sampler PRIVATE without_papi.cpp)
endif()

# See record/runtime/system_calls.hpp.
set(checked_calls ${PROJECT_SOURCE_DIR}/src/record/runtime/system_calls.def)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${checked_calls})
file(STRINGS ${checked_calls} wrapped REGEX "^PARSCOPE_CALL")
list(TRANSFORM wrapped REPLACE "^PARSCOPE_CALL\\(([a-z_0-9]+),.*" "LINKER:--wrap=\\1")
target_link_options(parscope_preload PRIVATE ${wrapped} LINKER:--wrap=syscall LINKER:--wrap=clock_gettime)
