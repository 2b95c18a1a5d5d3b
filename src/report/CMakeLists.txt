file(GLOB renderers text/table.cpp text/csv.cpp text/json.cpp)
parscope_library(render SOURCES ${renderers} USES parscope_table)

file(GLOB screens CONFIGURE_DEPENDS text/*.cpp)
list(REMOVE_ITEM screens ${renderers})
parscope_library(text COLD SOURCES ${screens} USES parscope_render parscope_comparison)

add_subdirectory(export)
add_subdirectory(web)
