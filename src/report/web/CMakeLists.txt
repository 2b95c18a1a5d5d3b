include(${PROJECT_SOURCE_DIR}/cmake/Pages.cmake)

parscope_library(pages FOLDERS . USES parscope_text parscope::zstd ${CMAKE_DL_LIBS})
set_source_files_properties(bundle.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
target_compile_definitions(parscope_text PRIVATE PARSCOPE_HAS_PAGES=$<BOOL:${bundle}>)
if(bundle)
  set_source_files_properties(bundle.cpp PROPERTIES COMPILE_DEFINITIONS PARSCOPE_BUNDLE="${bundle}"
                              OBJECT_DEPENDS ${bundle})
endif()

if(TARGET parscope::httplib)
  add_library(parscope_server MODULE server/server.cpp)
  target_link_libraries(parscope_server PRIVATE parscope_options parscope::httplib Threads::Threads)
  target_compile_options(parscope_server PRIVATE ${for_cold_code})
  parscope_install_privately(parscope_server)
endif()
