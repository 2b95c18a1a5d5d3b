#include "record/runtime/peak_rss.hpp"

#include <sys/resource.h>

#include "record/runtime/own_stack.hpp"
#include "record/runtime/task_file.hpp"

namespace parscope::runtime {

uint64_t peak_rss_with_parents() {
    rusage usage{};
    getrusage(RUSAGE_SELF, &usage);
    return static_cast<uint64_t>(usage.ru_maxrss) * 1024;
}

uint64_t peak_rss_of_image() {
    static constexpr std::string_view label = "\nVmHWM:";
    size_t matched = 0;
    bool has_ended = false;
    uint64_t kibibytes = 0;
    const auto take = [&](std::string_view piece) {
        for (const char letter : piece) {
            if (matched < label.size()) {
                matched = letter == label[matched] ? matched + 1 : letter == label.front() ? 1 : 0;
            } else if (letter == '\n') {
                has_ended = true;
            } else if (!has_ended && letter >= '0' && letter <= '9') {
                kibibytes = kibibytes * 10 + (letter - '0');
            }
        }
    };
    on_own_stack([&] { read_task_file(own_thread_id(), "status", take); });
    return has_ended ? kibibytes * 1024 : 0;
}

}  // namespace parscope::runtime
