# The settings of a build that runs on other machines, for `cmake -C`.
# cpp-httplib is one header, and not the system's library.
set(CMAKE_DISABLE_FIND_PACKAGE_PkgConfig ON CACHE BOOL "")
set(httplib_LIBRARY OFF CACHE FILEPATH "")
# CUPTI is the user's, wherever that lies.
set(cupti_LIBRARY OFF CACHE FILEPATH "")
# A plug-in would fit only this compiler. `parscope flags` builds one for the user's.
set(CMAKE_DISABLE_FIND_PACKAGE_gcc_plugin ON CACHE BOOL "")
