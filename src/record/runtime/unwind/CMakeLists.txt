parscope_preloaded(unwind expression.cpp frame_table.cpp guess.cpp loader.cpp modules.cpp placement.cpp readable.cpp
                   registered.cpp step.cpp unwind.cpp ../mappings.cpp ../own_stack.cpp ${arch}/call_on_stack.cpp)
