parscope_library(timing
  SOURCES advice.cpp subprocess.cpp library_timers.cpp system_timers.cpp time_format.cpp time_options.cpp timed_command.cpp
          $<TARGET_OBJECTS:parscope_clock>
  USES parscope_error ${CMAKE_DL_LIBS})
