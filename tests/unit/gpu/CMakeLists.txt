parscope_unit_test(gpu SOURCES gpu_test.cpp ${PROJECT_SOURCE_DIR}/src/record/probes/cuda/routines.cpp)
