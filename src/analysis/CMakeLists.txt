file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
parscope_library(analysis SOURCES ${sources} USES parscope_model parscope_table)
