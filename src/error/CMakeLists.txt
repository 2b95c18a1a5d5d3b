parscope_library(error SOURCES error.cpp regex.cpp replace.cpp USES parscope::fmt parscope::pcre2)
