foreach(folder error symbols runtime/unwind)
  add_subdirectory(${folder})
endforeach()
