// Preloaded into a Python, it prints the layout that parscope would use there, and ends the process.
#include <dlfcn.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>

#include "record/python/layout.hpp"

[[gnu::constructor]] static void show_layout() {
    using namespace parscope::python;
    const int minor = atoi(getenv("MINOR"));
    const Layout at = minor < 13 ? layout_before_3_13(minor) : layout_described_by(dlsym(RTLD_DEFAULT, "_PyRuntime"));
#define SHOW(name) dprintf(1, "%s %d\n", #name, at.name)
    SHOW(minor), SHOW(first_interpreter), SHOW(next_interpreter), SHOW(first_thread), SHOW(next_thread);
    SHOW(thread_id), SHOW(thread_frame), SHOW(cframe_frame), SHOW(frame_caller), SHOW(frame_code);
    SHOW(frame_instruction), SHOW(frame_owner), SHOW(frame_copy), SHOW(code_file), SHOW(code_name), SHOW(code_lines);
    SHOW(code_first_line), SHOW(code_bytecode), SHOW(code_copies), SHOW(object_type), SHOW(bytes_size);
    SHOW(bytes_data), SHOW(text_length), SHOW(text_state), SHOW(ascii_data), SHOW(text_kind_bit);
    dprintf(1, "code_version %d\nunicode_data %d\n", at.code_version(), at.unicode_data());
    _exit(0);
}
