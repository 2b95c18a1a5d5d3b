parscope_preloaded(blocking entry_points.cpp)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  target_compile_definitions(parscope_blocking PRIVATE PARSCOPE_HAS_OLD_CONDITIONS)
endif()
