add_executable(parscope doctor.cpp gprof.cpp main.cpp options.cpp report.cpp run.cpp source.cpp stacks.cpp standing.cpp
               summary.cpp)
target_link_libraries(parscope PRIVATE parscope_analysis parscope_launch parscope::cli11)
set_target_properties(parscope PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
add_dependencies(parscope parscope_preload)
install(TARGETS parscope RUNTIME DESTINATION bin)
