add_executable(parscope doctor.cpp gprof.cpp main.cpp options.cpp report.cpp run.cpp source.cpp stacks.cpp standing.cpp
               summary.cpp)
target_link_libraries(parscope PRIVATE parscope_tables parscope_launch parscope::cli11)
set_target_properties(parscope PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin UNITY_BUILD ${PARSCOPE_UNITY})
target_compile_options(parscope PRIVATE ${for_cold_code})
set_source_files_properties(options.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
add_dependencies(parscope parscope_preload)
install(TARGETS parscope RUNTIME DESTINATION bin)
