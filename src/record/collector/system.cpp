#include "record/collector/system.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/ioctl.h>
#include <sys/resource.h>

#include <algorithm>
#include <array>
#include <filesystem>

#include "record/channel/affinity.hpp"
#include "record/clock/clock.hpp"
#include "record/collector/kernel_text.hpp"
#include "record/loops/decode.hpp"

namespace parscope::collector {
namespace {

Nanoseconds from_clock_ticks(uint64_t ticks) {
    return static_cast<Nanoseconds>(ticks) * (1'000'000'000 / sysconf(_SC_CLK_TCK));
}

// A `stat` file, whose fields proc(5) numbers from 1.
class Stat {
public:
    enum Field { minor_faults = 10, major_faults = 12, user = 14, system = 15, threads = 20, exit_status = 52 };

    explicit Stat(const std::string& folder) {
        const std::string text = text_of(folder + "/stat", 2048);
        const size_t begin = text.find('(');
        const size_t end = text.rfind(") ");
        if (begin == std::string::npos || end == std::string::npos) return;
        name = text.substr(begin + 1, end - begin - 1);
        state = text[end + 2];
        fields_ = numbers_in("0 0 " + text.substr(end + 2));
    }

    bool has(Field field) const { return static_cast<size_t>(field) <= fields_.size(); }
    uint64_t operator[](Field field) const { return has(field) ? fields_[field - 1] : 0; }

    // A main thread that has ended is a zombie while the others go on.
    bool is_dead() const { return state == 0 || ((state == 'Z' || state == 'X') && (*this)[threads] <= 1); }

    std::string name;
    char state = 0;

private:
    std::vector<uint64_t> fields_;
};

std::string folder_of(int pid) { return fmt::format("/proc/{}", pid); }

// With intel_pstate and amd-pstate-epp, "powersave" is the usual governor, and reaches full speed under load.
std::string slowing_governor() {
    const std::string folder = "/sys/devices/system/cpu/cpu0/cpufreq/";
    const std::string governor = first_line_of(folder + "scaling_governor");
    const std::string driver = first_line_of(folder + "scaling_driver");
    return governor == "powersave" && driver != "intel_pstate" && driver != "amd-pstate-epp" ? governor : "";
}

std::string fast_network() {
    std::string found;
    for_each_in("/sys/class/infiniband", [&](const std::filesystem::path& device) {
        if (text_of(device / "ports/1/state").find("ACTIVE") != std::string::npos) found = device.filename();
    });
    for_each_in("/sys/class/cxi", [&](const std::filesystem::path& device) { found = device.filename(); });
    return found;
}

std::string allowed_cpus(int tid) {
    std::array<char, 4096> room;  // NOLINT(cppcoreguidelines-pro-type-member-init)
    return std::string(channel::allowed_cpus(tid, room));
}

template <class Value>
void raise_to(Value& value, auto minimum) {
    value = std::max(value, static_cast<Value>(minimum));
}

}  // namespace

format::Node describe_node() {
    format::Node node{.governor = slowing_governor(), .fast_network = fast_network()};
    const loops::OwnVectors vectors = loops::own_vectors();
    node.instruction_set = vectors.newest;
    node.sve_bits = vectors.sve_bits;
    for (long cpu = 0, cpus = sysconf(_SC_NPROCESSORS_CONF); cpu < cpus; cpu++) {
        const std::string siblings =
            text_of(fmt::format("/sys/devices/system/cpu/cpu{}/topology/thread_siblings_list", cpu), 64);
        node.cores.push_back(siblings.empty() ? cpu : number_in(siblings));
    }
    return node;
}

format::Load read_load() {
    enum { user, nice, system, idle, io_wait, irq, soft_irq, steal, count };
    std::vector<uint64_t> times = numbers_in(line_after(text_of("/proc/stat", 256), "cpu "));
    times.resize(count);
    return {from_clock_ticks(times[user] + times[nice] + times[system] + times[steal]),
            number_in(line_after(text_of("/proc/vmstat"), "\npswpin ")) * sysconf(_SC_PAGESIZE)};
}

Nanoseconds cpu_time_of(int pid) {
    clockid_t id = 0;
    return clock_getcpuclockid(pid, &id) == 0 ? clock::read_system(id) : Nanoseconds(0);
}

void read_process_times(format::Process& process) {
    const Stat stat(folder_of(process.pid));
    raise_to(process.user_ns, from_clock_ticks(stat[Stat::user]));
    raise_to(process.system_ns, from_clock_ticks(stat[Stat::system]));
    raise_to(process.major_faults, stat[Stat::major_faults]);
}

void read_process(format::Process& process) {
    read_process_times(process);
    const std::string status = text_of(folder_of(process.pid) + "/status");
    raise_to(process.peak_rss_bytes, kibibytes_after(status, "\nVmHWM:"));
    raise_to(process.stack_bytes, kibibytes_after(status, "\nVmStk:"));
    raise_to(process.swapped_bytes, kibibytes_after(status, "\nVmSwap:"));
    const auto read_limit = [&](auto resource, std::optional<uint64_t>& bytes) {
        rlimit limit{};
        if (prlimit(process.pid, resource, nullptr, &limit) == 0)
            bytes = limit.rlim_cur == RLIM_INFINITY ? std::nullopt : std::optional<uint64_t>(limit.rlim_cur);
    };
    read_limit(RLIMIT_STACK, process.stack_limit_bytes);
    read_limit(RLIMIT_MEMLOCK, process.locked_limit_bytes);
}

void read_thread(int pid, format::Thread& thread) {
    const std::string folder = fmt::format("/proc/{}/task/{}", pid, thread.tid);
    std::vector<uint64_t> scheduled = numbers_in(text_of(folder + "/schedstat", 128));
    scheduled.resize(2);
    // Most threads sleep, and their other metrics are then as they were.
    if (scheduled[0] == 0 || thread.name.empty() || thread.cpu_ns != static_cast<Nanoseconds>(scheduled[0])) {
        const Stat stat(folder);
        if (stat.state == 0) return;
        thread.name = stat.name;
        const Nanoseconds coarse = from_clock_ticks(stat[Stat::user] + stat[Stat::system]);
        thread.cpu_ns = std::max({thread.cpu_ns.value_or(0), coarse, static_cast<Nanoseconds>(scheduled[0])});
        raise_to(thread.system_ns, from_clock_ticks(stat[Stat::system]));
    }
    raise_to(thread.queued_ns, scheduled[1]);
    if (std::string cpus = allowed_cpus(thread.tid); !cpus.empty()) thread.cpus = std::move(cpus);
}

Faults read_faults(int pid) {
    const Stat stat(folder_of(pid));
    return {stat[Stat::minor_faults], stat[Stat::major_faults]};
}

Descriptor watch_for_end(int pid) {
    constexpr long pidfd_open_call = 434;  // on every architecture
    return Descriptor(static_cast<int>(syscall(pidfd_open_call, pid, 0)));
}

bool is_alive(int pid) { return !Stat(folder_of(pid)).is_dead(); }

bool is_asleep(int pid) {
    const char state = Stat(fmt::format("/proc/{0}/task/{0}", pid)).state;
    return state == 'S' || state == 'D' || state == 'T';
}

std::optional<int> wait_status(int pid, int watch) {
    const Stat stat(folder_of(pid));
    if (stat.state == 'Z' && stat.has(Stat::exit_status)) return static_cast<int>(stat[Stat::exit_status]);
    // From Linux 6.15, a pidfd keeps the status after the parent has taken it: PIDFD_GET_INFO with PIDFD_INFO_EXIT.
    constexpr uint64_t exit_asked = 1U << 3;
    struct {
        uint64_t mask = exit_asked;
        std::array<uint32_t, 13> others{};
        int32_t status = 0;
    } info;
    static_assert(sizeof info == 64);
    if (watch >= 0 && ioctl(watch, _IOWR(0xff, 11, info), &info) == 0 && (info.mask & exit_asked) != 0)
        return info.status;
    return std::nullopt;
}

std::vector<uint64_t> sockets_of(int pid) {
    constexpr std::string_view prefix = "socket:[";
    std::vector<uint64_t> inodes;
    for_each_in(folder_of(pid) + "/fd", [&](const std::filesystem::path& link) {
        std::error_code error;
        const std::string target = std::filesystem::read_symlink(link, error);
        if (target.starts_with(prefix)) inodes.push_back(number_in(target.substr(prefix.size())));
    });
    return inodes;
}

}  // namespace parscope::collector
