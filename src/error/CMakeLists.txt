parscope_library(error SOURCES error.cpp USES parscope::fmt)
