file(GLOB waiting CONFIGURE_DEPENDS waiting/*.cpp)
parscope_library(analysis SOURCES analysis.cpp overview.cpp profile.cpp standstill.cpp ${waiting}
                 USES parscope_model parscope_table Threads::Threads)

file(GLOB findings CONFIGURE_DEPENDS findings/*.cpp)
parscope_library(findings SOURCES ${findings} USES parscope_analysis)
file(GLOB tables CONFIGURE_DEPENDS tables/*.cpp)
parscope_library(tables SOURCES ${tables} USES parscope_findings)
foreach(cold findings tables)
  target_compile_options(parscope_${cold} PRIVATE ${for_cold_code})
endforeach()
