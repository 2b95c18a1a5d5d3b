foreach(folder symbols loops clock channel runtime probes collector launch timing instrument)
  add_subdirectory(${folder})
endforeach()
