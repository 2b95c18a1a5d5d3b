parscope_library(model SOURCES code.cpp ledger.cpp ledger_reader.cpp ranks.cpp run.cpp sealed.cpp segment_reader.cpp streams.cpp
                 worlds.cpp USES parscope_format)
