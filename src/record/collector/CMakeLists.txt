file(GLOB sources CONFIGURE_DEPENDS *.cpp)
parscope_library(collector SOURCES ${sources} $<TARGET_OBJECTS:parscope_channel> $<TARGET_OBJECTS:parscope_clock>
                 USES parscope_format parscope_loops parscope_symbols Threads::Threads)
add_subdirectory(sources)
