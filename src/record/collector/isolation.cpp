#include "record/collector/isolation.hpp"

#include <malloc.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/resource.h>
#include <unistd.h>

#include <cstring>
#include <filesystem>

#include "error/error.hpp"
#include "record/channel/affinity.hpp"
#include "record/collector/kernel_text.hpp"

namespace parscope::collector {
namespace {

// A PID namespace may have been made without a /proc of its own. The ids there would then be other processes'.
void require_own_proc() {
    const auto is_own = [] { return numbers_in(line_after(text_of("/proc/self/status"), "\nNSpid:")).size() <= 1; };
    if (is_own()) return;
    if (unshare(CLONE_NEWNS) != 0 || mount(nullptr, "/", nullptr, MS_REC | MS_SLAVE, nullptr) != 0 ||
        mount("proc", "/proc", "proc", MS_NOSUID | MS_NODEV | MS_NOEXEC, nullptr) != 0)
        throw system_error("/proc belongs to another PID namespace");
}

// It may have been started by a rank that is bound to one core, and needs a descriptor for each process.
void widen_limits() {
    channel::CpuSet all;
    memset(all, 0xff, sizeof all);
    sched_setaffinity(0, sizeof all, all);
    for (const auto resource : {RLIMIT_NOFILE, RLIMIT_AS}) {
        rlimit limit{};
        getrlimit(resource, &limit);
        limit.rlim_cur = limit.rlim_max;
        setrlimit(resource, &limit);
    }
}

}  // namespace

std::vector<int> open_descriptors() {
    std::vector<int> descriptors;
    for (const auto& entry : std::filesystem::directory_iterator("/proc/self/fd"))
        descriptors.push_back(std::stoi(entry.path().filename()));
    return descriptors;
}

void isolate_process() {
    require_own_proc();
    std::filesystem::current_path("/");  // an unmount waits for whoever stands in a folder
    widen_limits();
    // Otherwise a thread's heap grows by a system call for each page.
    mallopt(M_ARENA_MAX, 1);
    // Each snapshot needs the memory that the last one has freed, and would fault it in anew.
    mallopt(M_MMAP_THRESHOLD, 1 << 20);
    mallopt(M_TRIM_THRESHOLD, 8 << 20);
}

}  // namespace parscope::collector
