# The presets `address` and `thread` include this, with their flags in PARSCOPE_SANITIZE. Those go to the code that runs
# outside the measured program. A sanitizer's runtime would replace the program's allocator and signals, so the code inside
# gets only the checks of undefined behaviour that need none: they trap.
include(${CMAKE_CURRENT_LIST_DIR}/Ccache.cmake)

function(parscope_sanitize folder)
  separate_arguments(outside UNIX_COMMAND "${PARSCOPE_SANITIZE}")
  get_directory_property(targets DIRECTORY ${folder} BUILDSYSTEM_TARGETS)
  foreach(target IN LISTS targets)
    get_target_property(type ${target} TYPE)
    get_target_property(options ${target} COMPILE_OPTIONS)
    if(-fno-exceptions IN_LIST options OR target STREQUAL parscope_renamed_in_libc)
      # Optimised as it is shipped, since it counts on tail calls. Checking functions' types would need the C++ library.
      target_compile_options(${target} PRIVATE -O2 -fsanitize=undefined -fsanitize-trap=undefined
                             -fno-sanitize=function)
    elseif(target MATCHES "^(parscope|parscope_server|fuzz.*|.*_test|.*_part|make_up_.*)$" OR type STREQUAL STATIC_LIBRARY)
      target_compile_options(${target} PRIVATE ${outside} -D_GLIBCXX_ASSERTIONS)
      target_link_options(${target} PRIVATE ${outside})
      # These take far longer to optimise than the tests take to run them, and no fuzzer runs them.
      if(target MATCHES "_test$|^parscope(_comparison|_render|_text|_pages|_server|_timing|_launch)?$")
        target_compile_options(${target} PRIVATE -O0)
      endif()
    endif()
  endforeach()
  get_directory_property(folders DIRECTORY ${folder} SUBDIRECTORIES)
  foreach(inner IN LISTS folders)
    parscope_sanitize(${inner})
  endforeach()
endfunction()

cmake_language(DEFER CALL parscope_sanitize ${PROJECT_SOURCE_DIR})
