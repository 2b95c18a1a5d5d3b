#include "record/collector/listener.hpp"

#include <sys/socket.h>

#include <algorithm>

#include "record/channel/launcher.hpp"
#include "record/channel/rendezvous.hpp"

namespace parscope::collector {
namespace {

int parent_of(int pid, Recorder& recorder) {
    for (Watched& process : recorder.processes())
        if (process.pid() == pid && !process.has_ended()) return process.followed().facts.parent_pid;
    return 0;
}

}  // namespace

void Entrance::add_to(std::vector<pollfd>& watched) const {
    if (!is_closed_) watched.push_back({*listener_, POLLIN, 0});
    if (is_kept()) watched.push_back({*keeper_, POLLIN, 0});
    for (const Visitor& visitor : visitors_) watched.push_back({*visitor.socket, POLLIN, 0});
}

// False while there is nothing to hear.
bool Entrance::hear(Visitor& visitor, Recorder& recorder) {
    channel::Message said;
    iovec content{&said, sizeof said};
    alignas(cmsghdr) char control[CMSG_SPACE(sizeof(int))] = {};
    msghdr message{.msg_iov = &content, .msg_iovlen = 1, .msg_control = control, .msg_controllen = sizeof control};
    const ssize_t size = recvmsg(*visitor.socket, &message, MSG_DONTWAIT | MSG_CMSG_CLOEXEC);
    if (size < 0 && (errno == EAGAIN || errno == EINTR)) return false;
    int number = -1;
    const cmsghdr* rights = size > 0 ? CMSG_FIRSTHDR(&message) : nullptr;
    if (rights != nullptr && rights->cmsg_type == SCM_RIGHTS) memcpy(&number, CMSG_DATA(rights), sizeof number);
    const Descriptor memory(number);
    if (size != sizeof said) return true;
    const channel::Greeting greeting = said.greeting;
    if (greeting == channel::Greeting::keeper) {
        keeper_ = std::move(visitor.socket);
    } else if (greeting == channel::Greeting::farewell) {
        leaving_.push_back(std::move(visitor.socket));
        namespace_is_over_ |= visitor.pid == 1;
    } else if (greeting == channel::Greeting::moved) {
        for (Watched& process : recorder.processes()) {
            if (process.pid() != visitor.pid || process.has_ended()) continue;
            process.note_move();
            recorder.end(process);
        }
    } else {
        // One whose id is hidden from here cannot be followed.
        recorder.welcome(visitor.pid, said.nesting, memory && visitor.pid != 0 ? Mapping::open(*memory) : nullptr,
                         is_kept());
        if (visitor.pid == channel::slurm_task()) step_daemon_ = parent_of(visitor.pid, recorder);
    }
    return true;
}

void Entrance::admit(Recorder& recorder) {
    for (;;) {
        // In the order in which they came, since a process comes again after `exec`.
        std::vector<Visitor> silent;
        for (Visitor& visitor : visitors_)
            if (!hear(visitor, recorder)) silent.push_back(std::move(visitor));
        visitors_ = std::move(silent);

        pollfd waiting{*listener_, POLLIN, 0};
        Descriptor socket(poll(&waiting, 1, 0) > 0 ? accept4(*listener_, nullptr, nullptr, SOCK_CLOEXEC) : -1);
        if (!socket) break;
        if (const pid_t pid = channel::own_peer(*socket); pid >= 0) visitors_.push_back({std::move(socket), pid});
    }
    if (!is_kept()) return;
    // A keeper that was killed has closed both directions, and its job may well go on.
    pollfd keeper{*keeper_, POLLRDHUP, 0};
    poll(&keeper, 1, 0);
    keeper_is_gone_ = (keeper.revents & (POLLHUP | POLLERR)) != 0;
    job_is_over_ = !keeper_is_gone_ && (keeper.revents & POLLRDHUP) != 0;
}

void Entrance::reassure_keeper() const {
    if (job_is_over_) send(*keeper_, "", 1, MSG_DONTWAIT | MSG_NOSIGNAL);
}

void Entrance::answer_farewells(Recorder& recorder) {
    if (leaving_.empty()) return;
    const auto is_staying_task = [&](Watched& process) {
        return !process.is_leaving() && process.followed().facts.parent_pid == step_daemon_;
    };
    const bool is_step_over =
        namespace_is_over_ || (step_daemon_ != 0 && std::ranges::none_of(recorder.processes(), is_staying_task));
    if (is_kept() || is_expecting() ||
        !(is_step_over || std::ranges::all_of(recorder.processes(), &Watched::is_leaving)))
        return leaving_.clear();
    for (Watched& process : recorder.processes())
        if (!process.has_ended()) recorder.end(process);
}

void Entrance::close() {
    shutdown(*listener_, SHUT_RD);
    is_closed_ = true;
}

}  // namespace parscope::collector
