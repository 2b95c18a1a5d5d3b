// Whether the loader would preload a library into a program, as its file tells. Only system calls are made.
#pragma once

#include <cstdint>

namespace parscope::channel {

enum class Loadable : uint8_t {
    yes,
    absent,  // or not to be executed
    unreadable,
    is_static,
    privileged,
    narrow,  // of 32 bits
    other_machine,
    other_libc,
};

// A relative path starts from `folder`. A script counts as its interpreter if `follows_scripts`, and else as loadable.
Loadable examine_program(int folder, const char* path, bool follows_scripts);

// How many bytes that has read in this process.
uint64_t bytes_examined();

// What follows the last slash.
const char* file_name_in(const char* path);

// Whether it is glibc's loader, by its name.
bool is_loader(const char* path);

}  // namespace parscope::channel
