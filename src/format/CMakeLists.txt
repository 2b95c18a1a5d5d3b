parscope_library(format SOURCES columns.cpp events.cpp folder.cpp frames.cpp samples.cpp secret_names.cpp
                 secrets.cpp spans.cpp wire.cpp
                 USES parscope_error parscope::protozero parscope::xxhash parscope::zstd)
target_compile_definitions(parscope_format PUBLIC PARSCOPE_VERSION="${PROJECT_VERSION}")
