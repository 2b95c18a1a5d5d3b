#include "channel/rendezvous.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <cinttypes>
#include <cstddef>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "channel/hash.hpp"
#include "channel/layout.hpp"

namespace parscope::channel {
namespace {

// Not `fork`, which would run the program's handlers.
pid_t copy_process(int exit_signal) { return static_cast<pid_t>(syscall(SYS_clone, exit_signal, 0, 0, 0, 0)); }

[[noreturn]] void leave() {
    for (;;) syscall(SYS_exit_group, 0);
}

int new_socket() { return socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0); }

const sockaddr* address_of(const Meeting& meeting) { return reinterpret_cast<const sockaddr*>(&meeting.address); }

// False if another process has the name.
bool start_collector(const Meeting& meeting, const char* command, const char* run) {
    const int listener = new_socket();
    const bool elected = bind(listener, address_of(meeting), meeting.size) == 0 && listen(listener, SOMAXCONN) == 0;
    if (elected) {
        const char* const arguments[] = {"parscope", "collect", run, nullptr};
        const pid_t child = start_unseen(command, arguments, true, listener);
        while (child > 0 && waitpid(child, nullptr, __WALL) < 0 && errno == EINTR) continue;
    }
    close(listener);
    return elected;
}

}  // namespace

void node_name(char* name, size_t capacity) {
    utsname system{};
    uname(&system);
    const char* given = getenv("PARSCOPE_NODE");
    snprintf(name, capacity, "%s", given != nullptr && *given != '\0' ? given : system.nodename);
}

Meeting meeting_for(const char* job) {
    char node[128];
    node_name(node, sizeof node);
    Meeting meeting{};
    meeting.address.sun_family = AF_UNIX;
    const int size = snprintf(meeting.address.sun_path + 1, sizeof meeting.address.sun_path - 1,
                              "parscope.%u.%016" PRIx64, geteuid(), mix_text(mix_text(layout_mark, job), node));
    meeting.size = offsetof(sockaddr_un, sun_path) + 1 + size;
    return meeting;
}

int meet_collector(const Meeting& meeting, const char* command, const char* run) {
    // A collector that is finishing keeps the name but refuses connections, so that two never write one file.
    constexpr int attempts = 1000;
    constexpr int pause_ms = 2;
    bool started = false;
    for (int attempt = 0; attempt < attempts; attempt++) {
        const int socket = new_socket();
        if (socket < 0) break;
        ucred peer{};
        socklen_t size = sizeof peer;
        const bool connected = connect(socket, address_of(meeting), meeting.size) == 0;
        const bool refused = !connected && errno == ECONNREFUSED;
        if (connected && getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 && peer.uid == geteuid())
            return socket;
        close(socket);
        if (!refused || command == nullptr || started) break;
        started = start_collector(meeting, command, run);
        if (!started) poll(nullptr, 0, pause_ms);
    }
    return -1;
}

bool greet(int socket, Greeting greeting, int memory) {
    iovec content{&greeting, sizeof greeting};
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
    return sendmsg(socket, &message, MSG_NOSIGNAL) == sizeof greeting;
}

pid_t start_unseen(const char* program, const char* const* arguments, bool detached, int pass) {
    const pid_t child = copy_process(0);
    if (child != 0) return child;
    // `execve` would turn the exit signal back into SIGCHLD, so this process only stands between.
    if (detached) setsid();
    const pid_t grandchild = copy_process(SIGCHLD);
    if (grandchild != 0) {
        while (!detached && grandchild > 0 && waitpid(grandchild, nullptr, 0) < 0 && errno == EINTR) continue;
        leave();
    }
    if (detached && (dup2(pass, listening_descriptor) < 0 || fcntl(listening_descriptor, F_SETFD, 0) != 0)) leave();
    char* const no_environment[] = {nullptr};
    syscall(SYS_execve, program, arguments, environ != nullptr ? environ : no_environment);
    leave();
}

}  // namespace parscope::channel
