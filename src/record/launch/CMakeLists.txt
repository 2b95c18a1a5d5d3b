parscope_library(launch
  SOURCES attendance.cpp sidecar.cpp command_line.cpp counters.cpp environment.cpp installation.cpp launch.cpp
          mpirun_rsh.cpp open_mpi.cpp parent.cpp program.cpp progress.cpp run_folder.cpp slurm.cpp stalls.cpp
          submission.cpp
  USES parscope_collector ${CMAKE_DL_LIBS})
target_sources(parscope_launch PRIVATE descriptors.cpp witness.cpp)
target_compile_options(parscope_launch PRIVATE ${for_cold_code})
target_compile_definitions(parscope_launch PUBLIC PARSCOPE_VERSION="${PROJECT_VERSION}")
if(TARGET parscope::papi)
  target_sources(parscope_launch PRIVATE papi.cpp)
  target_link_libraries(parscope_launch PRIVATE parscope::papi)
else()
  target_sources(parscope_launch PRIVATE without_papi.cpp)
endif()
