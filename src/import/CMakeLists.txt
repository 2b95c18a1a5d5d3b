parscope_library(import_builder FOLDERS . builder USES parscope_format Threads::Threads)

file(GLOB sources CONFIGURE_DEPENDS gprof/*.cpp legacy/*.cpp)
if(TARGET parscope::expat)
  list(FILTER sources EXCLUDE REGEX without_expat)
else()
  list(FILTER sources EXCLUDE REGEX perfsuite_file)
endif()
parscope_library(import_legacy SOURCES ${sources}
                 USES parscope_import_builder parscope_symbols $<TARGET_NAME_IF_EXISTS:parscope::expat>)

if(TARGET parscope::otf2)
  file(GLOB sources CONFIGURE_DEPENDS otf2/*.cpp)
  list(FILTER sources EXCLUDE REGEX without_otf2)
else()
  set(sources otf2/anchor.cpp otf2/without_otf2.cpp)
endif()
parscope_library(import_otf2 SOURCES ${sources}
                 USES parscope_import_builder parscope_symbols $<TARGET_NAME_IF_EXISTS:parscope::otf2>)
