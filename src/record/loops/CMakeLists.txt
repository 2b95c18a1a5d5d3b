set(decoder without_decoder.cpp)
if(TARGET parscope::zydis)
  set(decoder x86_64.cpp)
  set(library parscope::zydis)
endif()
parscope_library(loops SOURCES ${decoder} describe.cpp hot_functions.cpp nest.cpp strides.cpp
                 USES parscope_symbols ${library})
