// What a process alone can tell, or must tell because it may be gone before the collector looks: its settings, limits
// and libraries as it starts, and the kernel's account of it as it exits.

#include <link.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <climits>
#include <cstdlib>
#include <cstring>

#include "record/channel/affinity.hpp"
#include "record/probes/machine/settings.hpp"
#include "record/runtime/linked_object.hpp"
#include "record/runtime/own_stack.hpp"
#include "record/runtime/probe.hpp"
#include "record/runtime/series.hpp"
#include "record/runtime/task_file.hpp"
#include "schema/system.hpp"

namespace parscope::machine {
namespace {

void record_limits() {
    const auto limit_of = [](auto resource) {
        rlimit limit{RLIM_INFINITY, RLIM_INFINITY};
        getrlimit(resource, &limit);
        return static_cast<int64_t>(limit.rlim_cur);
    };
    *runtime::add_series<schema::Limits>({}).metrics = {.stack = limit_of(RLIMIT_STACK),
                                                        .locked_memory = limit_of(RLIMIT_MEMLOCK),
                                                        .address_space = limit_of(RLIMIT_AS),
                                                        .data = limit_of(RLIMIT_DATA),
                                                        .open_files = limit_of(RLIMIT_NOFILE),
                                                        .processes = limit_of(RLIMIT_NPROC),
                                                        .file_size = limit_of(RLIMIT_FSIZE),
                                                        .core_size = limit_of(RLIMIT_CORE),
                                                        .cpu_seconds = limit_of(RLIMIT_CPU)};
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
        runtime::add_series<schema::Loaded>({.labels = {{text_, size_}}})->has_program = is_first_ ? 1 : 0;
        size_ = 0;
        is_first_ = false;
    }

private:
    char text_[channel::max_text_size];
    size_t size_ = 0;
    bool is_first_ = true;
};

void record_libraries() {
    PathList list;
    char path[PATH_MAX];
    list.add({path, static_cast<size_t>(std::max<ssize_t>(readlink("/proc/self/exe", path, sizeof path), 0))});
    runtime::find_loaded([&](const dl_phdr_info& loaded) {
        const char* name = loaded.dlpi_name;
        if (name[0] != '/') name = strchr(name, '/') != nullptr ? realpath(name, path) : nullptr;
        if (name != nullptr) list.add(name);
        return false;
    });
    list.flush();
}

void read_sizes(schema::InProcess<schema::Exit>& metrics) {
    const runtime::TaskFile file(runtime::own_thread_id(), "statm");
    char* rest = nullptr;
    metrics.address_space = strtoll(file.text, &rest, 10) * getpagesize();
    metrics.resident = strtoll(rest, nullptr, 10) * getpagesize();
}

void record_exit() {
    constexpr int64_t block = 512;
    rusage usage{};
    getrusage(RUSAGE_SELF, &usage);
    schema::InProcess<schema::Exit> metrics{.minor_faults = usage.ru_minflt,
                                            .major_faults = usage.ru_majflt,
                                            .voluntary_switches = usage.ru_nvcsw,
                                            .forced_switches = usage.ru_nivcsw,
                                            .disk_read_bytes = usage.ru_inblock * block,
                                            .disk_written_bytes = usage.ru_oublock * block};
    read_sizes(metrics);
    char room[512];
    const std::string_view cpus = syscall(SYS_gettid) == getpid() ? channel::allowed_cpus(0, room) : "";
    *runtime::add_series<schema::Exit>({.labels = {cpus}}).metrics = metrics;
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
