foreach(folder schema error store record analysis import report cli)
  add_subdirectory(${folder})
endforeach()

# The command is of no use without what it loads and starts.
get_property(private_targets GLOBAL PROPERTY parscope_private_targets)
add_dependencies(parscope ${private_targets})
