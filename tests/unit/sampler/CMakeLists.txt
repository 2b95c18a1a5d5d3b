set(sampler ${PROJECT_SOURCE_DIR}/src/probes/sampler)
parscope_unit_test(sampler SOURCES sampler_test.cpp ${PROJECT_SOURCE_DIR}/src/channel/formula.cpp
                   ${sampler}/pace.cpp USES parscope_clock)
