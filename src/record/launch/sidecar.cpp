#include "record/launch/sidecar.hpp"

#include <fcntl.h>
#include <poll.h>

#include <array>

#include "record/channel/daemonize.hpp"
#include "record/channel/rendezvous.hpp"
#include "record/collector/collector.hpp"
#include "record/collector/isolation.hpp"
#include "record/collector/system.hpp"
#include "record/launch/installation.hpp"
#include "record/launch/progress.hpp"

namespace parscope::launch {

void start_sidecar(channel::SocketAddress address, const Command& words, bool keeps_error) {
    channel::start_listener(address, find_installation().command.c_str(), arguments_of(words).data(), keeps_error);
}

void start_summariser(const format::Job& job, const format::Path& run, bool is_quiet) {
    Command words{"parscope", "summarise", absolute(run), std::to_string(getpid())};
    if (is_quiet) words.emplace_back("--quiet");
    start_sidecar(channel::summarisers_address(collector::rendezvous_key(job, run).c_str()), words, true);
}

void await_first_rank(const format::Path& run, pid_t rank, bool is_quiet) {
    // A scheduler's signals are for the job, and come before the ending that the summary is to tell.
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, nullptr);
    // The summary names the run as seen from rank 0's folder.
    const Descriptor folder(open(".", O_PATH | O_CLOEXEC));
    collector::isolate_process();
    std::ignore = fchdir(*folder);
    const Descriptor watch = collector::watch_for_end(rank);
    Errand errand = is_quiet ? Errand() : relay_warning(run);
    while (collector::is_alive(rank)) {
        std::array<pollfd, 2> news{{{channel::listening_descriptor, POLLIN, 0}, {*watch, POLLIN, 0}}};
        poll(news.data(), news.size(), watch ? 1000 : 200);
        if (errand && errand()) errand = {};
        if (news[1].revents != 0) return;
        if (news[0].revents == 0) continue;
        const int caller = accept4(channel::listening_descriptor, nullptr, nullptr, SOCK_CLOEXEC);
        if (channel::own_peer(caller) == rank) return;
        close(caller);
    }
}

}  // namespace parscope::launch
