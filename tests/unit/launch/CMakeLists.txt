parscope_unit_test(launch SOURCES command_line_test.cpp script_test.cpp slurm_test.cpp USES parscope_launch)
