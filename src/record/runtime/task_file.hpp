// Reads the files of /proc/self/task/TID without the program's noticing. Safe in a signal handler, and it keeps
// `errno`.
#pragma once

#include <sys/types.h>

#include <string_view>

namespace parscope::runtime {

enum class ReadBy { nobody, thread, collector };

ReadBy read_task_file(pid_t thread, std::string_view name, void (*take)(std::string_view piece, void*), void* argument);

// Gives `take` the text piece by piece.
template <class Take>
ReadBy read_task_file(pid_t thread, std::string_view name, Take take) {
    return read_task_file(
        thread, name, [](std::string_view piece, void* given) { (*static_cast<Take*>(given))(piece); }, &take);
}

// The beginning of one, which is empty if it cannot be read.
struct TaskFile {
    TaskFile(pid_t thread, std::string_view name);

    char text[64] = {};
    size_t counted_bytes = 0;  // what reading it has added to the kernel's account of the calling thread
};

pid_t own_thread_id();

}  // namespace parscope::runtime
