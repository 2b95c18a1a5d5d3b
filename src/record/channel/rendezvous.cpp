#include "record/channel/rendezvous.hpp"

#include <fcntl.h>
#include <linux/futex.h>
#include <poll.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <cinttypes>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <initializer_list>

#include "record/channel/daemonize.hpp"
#include "record/channel/hash.hpp"
#include "record/channel/launcher.hpp"
#include "record/channel/layout.hpp"
#include "record/channel/settings.hpp"

namespace parscope::channel {

namespace {

// A collector's name has the job and the node in its upper half, and in its lower half whom it serves.
constexpr uint64_t scope_bits = UINT32_MAX;

Meeting with_scope(Meeting kept, uint64_t scope) { return {kept.name | (scope & scope_bits) | 1}; }

bool is_of_job(Meeting meeting, Meeting kept) { return (meeting.name & ~scope_bits) == kept.name; }

char* met_text() {
    char* met = getenv(met_variable);
    return met != nullptr && strlen(met) == strlen(none_met) ? met : nullptr;
}

Meeting met_earlier() { return {met_text() != nullptr ? strtoull(met_text(), nullptr, 16) : 0}; }

// A collector cannot see into a PID or user namespace that lies beside its own, and is killed with its own.
uint64_t own_scope() { return mix(mix(geteuid(), namespace_of("pid")), namespace_of("user")); }

Met try_each(std::initializer_list<Meeting> meetings) {
    for (const Meeting meeting : meetings)
        if (const int socket = meeting.name != 0 ? connect_to(meeting) : -1; socket >= 0) return {socket, meeting};
    return {};
}

}  // namespace

uint64_t namespace_of(const char* kind) {
    char path[32];
    snprintf(path, sizeof path, "/proc/self/ns/%s", kind);
    char link[48] = "";
    syscall(SYS_readlinkat, AT_FDCWD, path, link, sizeof link - 1);
    const char* number = strchr(link, '[');
    return number != nullptr ? strtoull(number + 1, nullptr, 10) : 0;
}

Meeting keepers_meeting(const char* job) { return {meeting_for(job).name & ~scope_bits}; }

bool is_collectors_socket(int socket, const char* job) { return is_of_job(meeting_at(socket), keepers_meeting(job)); }

Met start_collector(Meeting meeting, const char* command, const char* run) {
    const char* const arguments[] = {"parscope", "collect", run, nullptr};
    return start_listener(meeting, command, arguments) ? Met{connect_to(meeting), meeting, true} : Met{};
}

Met meet_collector(const char* job, const char* command, const char* run) {
    constexpr int attempts = 1000;
    constexpr int pause_ms = 2;
    const Meeting kept = keepers_meeting(job);
    const Meeting inherited = is_of_job(met_earlier(), kept) ? met_earlier() : Meeting();
    if (const Met met = try_each({inherited, kept}); met.socket >= 0) return met;
    const bool may_be_finishing = errno == ECONNREFUSED;
    const uint64_t scope = own_scope();
    const Meeting outside_steps = with_scope(kept, scope);
    const Meeting own = slurm_step() != nullptr ? with_scope(kept, mix_text(scope, slurm_step())) : outside_steps;
    for (int attempt = 0; attempt < attempts; attempt++) {
        if (const Met met = try_each({outside_steps, own}); met.socket >= 0 || errno != ECONNREFUSED) return met;
        // A collector that is finishing keeps its name but refuses connections. The keeper's is the run's last.
        const bool is_finishing = may_be_finishing && is_taken(kept);
        if (const Met met = is_finishing ? Met() : start_collector(own, command, run); met.is_new) return met;
        poll(nullptr, 0, pause_ms);
    }
    return {};
}

bool greet(int socket, Greeting greeting, int memory, Nesting nesting) {
    Message said{.greeting = greeting, .nesting = nesting};
    iovec content{&said, sizeof said};
    alignas(cmsghdr) char control[CMSG_SPACE(sizeof memory)] = {};
    msghdr message{};
    message.msg_iov = &content;
    message.msg_iovlen = 1;
    if (memory >= 0) {
        message.msg_control = control;
        message.msg_controllen = sizeof control;
        cmsghdr* rights = CMSG_FIRSTHDR(&message);
        rights->cmsg_level = SOL_SOCKET;
        rights->cmsg_type = SCM_RIGHTS;
        rights->cmsg_len = CMSG_LEN(sizeof memory);
        memcpy(CMSG_DATA(rights), &memory, sizeof memory);
    }
    return sendmsg(socket, &message, MSG_NOSIGNAL) == sizeof said;
}

bool wake(Header& header, int64_t monotonic_now) {
    constexpr int64_t surely_alive_ns = 5'000'000'000;
    const pid_t collector = header.collector_pid.load(std::memory_order_relaxed);
    if (collector == out_of_sight) syscall(SYS_futex, &header.collector_pid, FUTEX_WAKE, 1);
    if (collector <= 0) return true;
    // One that has long been silent may have died, and left its id to another process.
    const int64_t silence = monotonic_now - header.collector_seen.load(std::memory_order_relaxed);
    return kill(collector, silence < surely_alive_ns ? wake_signal : 0) == 0;
}

void visit(Meeting meeting, Greeting greeting, int patience_ms) {
    const int socket = connect_to(meeting);
    if (socket < 0) return;
    if (greet(socket, greeting)) await_close(socket, patience_ms);
    close(socket);
}

// The variable is changed in place, before the program can copy it, which takes no memory.
void leave_earlier_collector(Meeting meeting) {
    const Meeting earlier = met_earlier();
    if (met_text() == nullptr || earlier == meeting) return;
    snprintf(met_text(), strlen(none_met) + 1, "%016" PRIx64, meeting.name);
    if (earlier.name != 0) visit(earlier, Greeting::moved, 0);
}

}  // namespace parscope::channel
