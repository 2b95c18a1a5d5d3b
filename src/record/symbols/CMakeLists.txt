set(readable_names cxx_name.cpp fortran_name.cpp generated_name.cpp readable_name.cpp)
set(generated_code generated_object.cpp perf_map.cpp)
if(TARGET parscope::libdw)
  parscope_library(symbols
    SOURCES ${readable_names} ${generated_code} live_generated.cpp
            compilers.cpp debug_file.cpp debug_info.cpp debug_unit.cpp debuginfod.cpp elf_file.cpp function_bounds.cpp layout.cpp names.cpp
            symbol_table.cpp frame_rules.cpp live_stacks.cpp process_memory.cpp python_stacks.cpp thread_snapshot.cpp
            ${CMAKE_SYSTEM_PROCESSOR}/stopped_thread.cpp
    USES parscope::fmt parscope::libdw parscope::zstd Threads::Threads ${CMAKE_DL_LIBS})
else()
  parscope_library(symbols SOURCES ${readable_names} ${generated_code} without_libdw.cpp USES parscope::fmt)
endif()
set_source_files_properties(live_stacks.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
