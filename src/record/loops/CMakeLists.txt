parscope_library(loops SOURCES aarch64.cpp decode.cpp describe.cpp hot_functions.cpp nest.cpp strides.cpp
                 ${CMAKE_SYSTEM_PROCESSOR}/own_vectors.cpp USES parscope_symbols)
if(TARGET parscope::zydis)
  target_sources(parscope_loops PRIVATE x86_64.cpp)
  target_link_libraries(parscope_loops PUBLIC parscope::zydis)
  target_compile_definitions(parscope_loops PRIVATE PARSCOPE_HAS_ZYDIS)
endif()
