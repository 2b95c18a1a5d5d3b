file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_executable(parscope ${sources})
target_link_libraries(parscope PRIVATE parscope_analysis parscope_pages parscope_export parscope_import_legacy
                      parscope_launch parscope_timing)
set_target_properties(parscope PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
parscope_compile_in_batches(parscope)
target_compile_options(parscope PRIVATE ${for_cold_code})
install(TARGETS parscope RUNTIME DESTINATION bin)

set(note_home ${PROJECT_SOURCE_DIR}/cmake/NoteHome.cmake)
add_custom_command(TARGET parscope POST_BUILD VERBATIM
                   COMMAND ${CMAKE_COMMAND} -DOBJCOPY=${CMAKE_OBJCOPY} -DPROGRAM=$<TARGET_FILE:parscope>
                           -DHOME=$<TARGET_FILE:parscope> -P ${note_home})
install(CODE "set(OBJCOPY [[${CMAKE_OBJCOPY}]])
              get_filename_component(HOME \"\${CMAKE_INSTALL_PREFIX}/bin/parscope\" ABSOLUTE)
              set(PROGRAM \"\$ENV{DESTDIR}\${HOME}\")
              include([[${note_home}]])")

# The command writes its own manual pages, which therefore have every option.
if(NOT CMAKE_CROSSCOMPILING OR CMAKE_CROSSCOMPILING_EMULATOR)
  add_custom_command(TARGET parscope POST_BUILD COMMAND parscope --manual-pages ${PROJECT_BINARY_DIR}/share/man/man1 VERBATIM)
  install(DIRECTORY ${PROJECT_BINARY_DIR}/share/man DESTINATION share)
endif()
