#include "record/collector/listener.hpp"

#include <sys/socket.h>

#include <algorithm>

#include "record/channel/launcher.hpp"
#include "record/channel/rendezvous.hpp"
#include "record/collector/handshake.hpp"

namespace parscope::collector {
namespace {

int parent_of(int pid, Recorder& recorder) {
    for (TrackedProcess& process : recorder.processes())
        if (process.pid() == pid && !process.has_ended()) return process.view().facts.parent_pid;
    return 0;
}

}  // namespace

void Listener::add_to(std::vector<pollfd>& polled) const {
    if (!is_closed_) polled.push_back({*socket_, POLLIN, 0});
    if (has_launcher()) polled.push_back({*launcher_, POLLIN, 0});
    for (const Visitor& visitor : visitors_) polled.push_back({*visitor.socket, POLLIN, 0});
}

// False while there is nothing to hear.
bool Listener::hear(Visitor& visitor, Recorder& recorder) {
    const std::optional<Received> received = receive_handshake(*visitor.socket);
    if (!received) return false;
    if (!received->message) return true;
    const channel::Message& said = *received->message;
    const Descriptor& memory = received->memory;
    const channel::Handshake handshake = said.handshake;
    if (handshake == channel::Handshake::launcher) {
        launcher_ = std::move(visitor.socket);
    } else if (handshake == channel::Handshake::farewell) {
        leaving_.push_back(std::move(visitor.socket));
        namespace_is_over_ |= visitor.pid == 1;
    } else if (handshake == channel::Handshake::moved) {
        for (TrackedProcess& process : recorder.processes()) {
            if (process.pid() != visitor.pid || process.has_ended()) continue;
            process.note_move();
            recorder.end(process);
        }
    } else {
        // One whose id is hidden from here cannot be followed.
        recorder.welcome(visitor.pid, said.nesting, memory && visitor.pid != 0 ? Mapping::open(*memory) : nullptr,
                         has_launcher());
        if (visitor.pid == channel::slurm_task()) step_daemon_ = parent_of(visitor.pid, recorder);
    }
    return true;
}

void Listener::admit(Recorder& recorder) {
    for (;;) {
        // In the order in which they came, since a process comes again after `exec`.
        std::vector<Visitor> silent;
        for (Visitor& visitor : visitors_)
            if (!hear(visitor, recorder)) silent.push_back(std::move(visitor));
        visitors_ = std::move(silent);

        pollfd waiting{*socket_, POLLIN, 0};
        Descriptor socket(poll(&waiting, 1, 0) > 0 ? accept4(*socket_, nullptr, nullptr, SOCK_CLOEXEC) : -1);
        if (!socket) break;
        if (const pid_t pid = channel::own_peer(*socket); pid >= 0) visitors_.push_back({std::move(socket), pid});
    }
    if (!has_launcher()) return;
    // A launcher that was killed has closed both directions, and its job may well go on.
    pollfd launcher{*launcher_, POLLRDHUP, 0};
    poll(&launcher, 1, 0);
    launcher_is_gone_ = (launcher.revents & (POLLHUP | POLLERR)) != 0;
    job_is_over_ = !launcher_is_gone_ && (launcher.revents & POLLRDHUP) != 0;
}

void Listener::reassure_launcher() const {
    if (job_is_over_) send(*launcher_, "", 1, MSG_DONTWAIT | MSG_NOSIGNAL);
}

void Listener::answer_farewells(Recorder& recorder) {
    if (leaving_.empty()) return;
    const auto is_staying_task = [&](TrackedProcess& process) {
        return !process.is_leaving() && process.view().facts.parent_pid == step_daemon_;
    };
    const bool is_step_over =
        namespace_is_over_ || (step_daemon_ != 0 && std::ranges::none_of(recorder.processes(), is_staying_task));
    if (has_launcher() || is_expecting() ||
        !(is_step_over || std::ranges::all_of(recorder.processes(), &TrackedProcess::is_leaving)))
        return leaving_.clear();
    for (TrackedProcess& process : recorder.processes())
        if (!process.has_ended()) recorder.end(process);
}

void Listener::close() {
    shutdown(*socket_, SHUT_RD);
    is_closed_ = true;
}

}  // namespace parscope::collector
