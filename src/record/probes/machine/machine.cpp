// What a process alone can tell, or must tell because it may be gone before the collector looks: its settings, limits
// and libraries as it starts, and the kernel's account of it as it exits.
#include "record/channel/machine.hpp"

#include <link.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <climits>
#include <cstdlib>
#include <cstring>

#include "record/probes/machine/settings.hpp"
#include "record/runtime/own_stack.hpp"
#include "record/runtime/probe.hpp"
#include "record/runtime/series.hpp"
#include "record/runtime/task_file.hpp"

namespace parscope::machine {
namespace {

// -1 is no limit.
// clang-format off
#define FIGURES(X) \
    X(level, stack) X(level, locked_memory) X(level, address_space) X(level, data) X(level, open_files) \
    X(level, processes) X(level, file_size) X(level, core_size) X(level, cpu_seconds)
// clang-format on
PARSCOPE_FORM(LimitFigures, "limits", "", "", totals, FIGURES);
#undef FIGURES

void record_limits() {
    const auto limit_of = [](auto resource) {
        rlimit limit{RLIM_INFINITY, RLIM_INFINITY};
        getrlimit(resource, &limit);
        return static_cast<int64_t>(limit.rlim_cur);
    };
    *runtime::add_entry<LimitFigures>({}).figures = {
        limit_of(RLIMIT_STACK), limit_of(RLIMIT_MEMLOCK), limit_of(RLIMIT_AS),
        limit_of(RLIMIT_DATA),  limit_of(RLIMIT_NOFILE),  limit_of(RLIMIT_NPROC),
        limit_of(RLIMIT_FSIZE), limit_of(RLIMIT_CORE),    limit_of(RLIMIT_CPU)};
}

class PathList {
public:
    // The program comes first.
    void add(std::string_view path) {
        if (path.size() >= sizeof text_) return;
        if (size_ + path.size() >= sizeof text_) flush();
        size_ = std::copy(path.begin(), path.end(), text_ + size_) - text_;
        text_[size_++] = '\n';
    }

    void flush() {
        runtime::add_entry<channel::LoadedFigures>({.texts = {{text_, size_}}})->has_program = is_first_ ? 1 : 0;
        size_ = 0;
        is_first_ = false;
    }

private:
    char text_[channel::longest_text];
    size_t size_ = 0;
    bool is_first_ = true;
};

void record_libraries() {
    PathList list;
    char path[PATH_MAX];
    list.add({path, static_cast<size_t>(std::max<ssize_t>(readlink("/proc/self/exe", path, sizeof path), 0))});
    dl_iterate_phdr(
        [](dl_phdr_info* object, size_t, void* paths) {
            char absolute[PATH_MAX];
            const char* name = object->dlpi_name;
            if (name[0] != '/') name = strchr(name, '/') != nullptr ? realpath(name, absolute) : nullptr;
            if (name != nullptr) static_cast<PathList*>(paths)->add(name);
            return 0;
        },
        &list);
    list.flush();
}

void read_sizes(channel::ExitFigures& figures) {
    const runtime::TaskFile file(runtime::own_thread_id(), "statm");
    char* rest = nullptr;
    figures.address_space = strtoll(file.text, &rest, 10) * getpagesize();
    figures.resident = strtoll(rest, nullptr, 10) * getpagesize();
}

void record_exit() {
    constexpr int64_t block = 512;
    rusage usage{};
    getrusage(RUSAGE_SELF, &usage);
    channel::ExitFigures figures{usage.ru_minflt, usage.ru_majflt,          usage.ru_nvcsw,
                                 usage.ru_nivcsw, usage.ru_inblock * block, usage.ru_oublock * block};
    read_sizes(figures);
    char room[512];
    const std::string_view cpus = syscall(SYS_gettid) == getpid() ? channel::allowed_cpus(0, room) : "";
    *runtime::add_entry<channel::ExitFigures>({.texts = {cpus}}).figures = figures;
}

// A forked child has its parent's settings and libraries, and may not ask the loader.
void record_start() {
    if (runtime::shared.generation > 1) return;
    record_limits();
    record_settings();
    runtime::on_own_stack(record_libraries);
}

PARSCOPE_PROBE(
        .begin_process = record_start, .end_process = [] { runtime::on_own_stack(record_exit); });

}  // namespace
}  // namespace parscope::machine
