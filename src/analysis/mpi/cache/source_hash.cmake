# cmake -DOUTPUT=FILE -DSOURCES=LIST -P source_hash.cmake
# Writes a C++ file that defines a hash of the sources' names and contents. The names are relative, so that the hash is
# the same wherever the project is built.
foreach(source IN LISTS SOURCES)
  file(SHA256 ${source} own)
  string(APPEND all "${own}  ${source}\n")
endforeach()
string(SHA256 hash "${all}")
string(SUBSTRING ${hash} 0 16 hash)
file(WRITE ${OUTPUT} "namespace parscope::analysis::cache { extern const char source_hash[] = \"${hash}\"; }\n")
