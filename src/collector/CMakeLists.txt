parscope_library(collector
  SOURCES blocks.cpp catalogue.cpp cells.cpp collector.cpp entrance.cpp image.cpp mapping.cpp namer.cpp node_clock.cpp
          recorder.cpp stack_requests.cpp system.cpp tcp.cpp watched.cpp $<TARGET_OBJECTS:parscope_channel>
          $<TARGET_OBJECTS:parscope_clock>
  USES parscope_format parscope_symbols Threads::Threads)
