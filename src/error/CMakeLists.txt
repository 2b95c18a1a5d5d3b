parscope_library(error SOURCES error.cpp replace.cpp USES parscope::fmt)
