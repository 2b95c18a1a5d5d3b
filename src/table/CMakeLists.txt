parscope_library(table SOURCES csv.cpp grouping.cpp json.cpp selection.cpp table.cpp text.cpp words.cpp
                 USES parscope_error parscope::json)
