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

SocketAddress with_scope(SocketAddress launchers, uint64_t scope) {
    return {launchers.name | (scope & scope_bits) | 1};
}

bool is_of_job(SocketAddress address, SocketAddress launchers) {
    return (address.name & ~scope_bits) == launchers.name;
}

char* collector_text() {
    char* text = getenv(collector_variable);
    return text != nullptr && strlen(text) == strlen(no_collector) ? text : nullptr;
}

SocketAddress met_earlier() { return {collector_text() != nullptr ? strtoull(collector_text(), nullptr, 16) : 0}; }

// A collector cannot see into a PID or user namespace that lies beside its own, and is killed with its own.
uint64_t own_scope() { return mix(mix(geteuid(), namespace_of("pid")), namespace_of("user")); }

Connection try_each(std::initializer_list<SocketAddress> addresses) {
    for (const SocketAddress address : addresses)
        if (const int socket = address.name != 0 ? connect_to(address) : -1; socket >= 0) return {socket, address};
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

SocketAddress launchers_address(const char* job) { return {address_named(job).name & ~scope_bits}; }

bool is_collectors_socket(int socket, const char* job) {
    return is_of_job(address_of_listener(socket), launchers_address(job));
}

Connection start_collector(SocketAddress address, const char* command, const char* run) {
    const char* const arguments[] = {"parscope", "collect", run, nullptr};
    return start_listener(address, command, arguments) ? Connection{connect_to(address), address, true} : Connection{};
}

Connection connect_to_collector(const char* job, const char* command, const char* run) {
    constexpr int attempts = 1000;
    constexpr int pause_ms = 2;
    const SocketAddress launchers = launchers_address(job);
    const SocketAddress inherited = is_of_job(met_earlier(), launchers) ? met_earlier() : SocketAddress();
    if (const Connection found = try_each({inherited, launchers}); found.socket >= 0) return found;
    const bool may_be_finishing = errno == ECONNREFUSED;
    const uint64_t scope = own_scope();
    const SocketAddress outside_steps = with_scope(launchers, scope);
    const SocketAddress own =
        slurm_step() != nullptr ? with_scope(launchers, mix_text(scope, slurm_step())) : outside_steps;
    for (int attempt = 0; attempt < attempts; attempt++) {
        if (const Connection found = try_each({outside_steps, own}); found.socket >= 0 || errno != ECONNREFUSED)
            return found;
        // A collector that is finishing keeps its name but refuses connections. The launcher's is the run's last.
        const bool is_finishing = may_be_finishing && is_taken(launchers);
        if (const Connection found = is_finishing ? Connection() : start_collector(own, command, run); found.is_new)
            return found;
        poll(nullptr, 0, pause_ms);
    }
    return {};
}

bool send_handshake(int socket, Handshake handshake, int memory, Nesting nesting) {
    Message said{.handshake = handshake, .nesting = nesting};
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

bool wake(Header& header, Nanoseconds monotonic_now) {
    constexpr Nanoseconds surely_alive_ns = 5'000'000'000;
    const pid_t collector = header.collector_pid.load(std::memory_order_relaxed);
    if (collector == out_of_sight) syscall(SYS_futex, &header.collector_pid, FUTEX_WAKE, 1);
    if (collector <= 0) return true;
    // One that has long been silent may have died, and left its id to another process.
    const int64_t silence = monotonic_now - header.collector_seen.load(std::memory_order_relaxed);
    return kill(collector, silence < surely_alive_ns ? wake_signal : 0) == 0;
}

void visit(SocketAddress address, Handshake handshake, int timeout_ms) {
    const int socket = connect_to(address);
    if (socket < 0) return;
    if (send_handshake(socket, handshake)) await_close(socket, timeout_ms);
    close(socket);
}

// The variable is changed in place, before the program can copy it, which takes no memory.
void leave_earlier_collector(SocketAddress address) {
    const SocketAddress earlier = met_earlier();
    if (collector_text() == nullptr || earlier == address) return;
    snprintf(collector_text(), strlen(no_collector) + 1, "%016" PRIx64, address.name);
    if (earlier.name != 0) visit(earlier, Handshake::moved, 0);
}

}  // namespace parscope::channel
