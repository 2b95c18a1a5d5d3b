#include "record/channel/hydra.hpp"

#include <poll.h>
#include <sys/socket.h>

#include <cerrno>
#include <cstdlib>
#include <cstring>

#include "record/channel/ancestors.hpp"
#include "record/channel/hash.hpp"

namespace parscope::channel {
namespace {

constexpr const char* proxy_name = "hydra_pmi_proxy";

// Once asked, the proxy kills the whole job if this process ends without MPI_Finalize. There is no timeout: an answer
// that came later would confuse MPI_Init, which waits for the same proxy anyway.
uint64_t ask_proxy(int socket) {
    static constexpr char question[] = "cmd=get_my_kvsname\n";
    if (send(socket, question, sizeof question - 1, MSG_NOSIGNAL) != sizeof question - 1) return 0;
    uint64_t key = 1;
    for (char letter = 0; letter != '\n';) {
        pollfd readable{socket, POLLIN, 0};
        poll(&readable, 1, -1);
        const ssize_t size = recv(socket, &letter, 1, MSG_DONTWAIT);
        if (size == 1) {
            key = mix(key, static_cast<unsigned char>(letter));
        } else if (size == 0 || (errno != EINTR && errno != EAGAIN)) {
            return 0;
        }
    }
    return key;
}

// All proxies are told where `mpiexec` listens, and which of its groups they start.
uint64_t read_arguments_of(pid_t proxy) {
    char room[1024];
    const std::string_view words = read_process_file(proxy, "cmdline", room);
    uint64_t key = 0;
    const char* option = "";
    for (const char* word = words.begin(); word < words.end(); word += strlen(word) + 1) {
        if (strcmp(option, "--control-port") == 0 || strcmp(option, "--pgid") == 0) key = mix_text(key, word);
        option = word;
    }
    return key;
}

}  // namespace

uint64_t hydras_key(int socket) {
    if (getenv("PMI_PORT") != nullptr && getenv("MPI_LOCALNRANKS") != nullptr) {
        pid_t above = parent_of(this_process);
        while (above > 0 && !has_name(above, proxy_name)) above = parent_of(above);
        return above > 0 ? read_arguments_of(above) : 0;
    }
    const pid_t peer = socket >= 0 ? own_peer(socket) : -1;
    if (!has_name(peer, proxy_name)) return 0;
    // Newer proxies also start the groups that are spawned, which surely use MPI.
    const char* spawned = getenv("PMI_SPAWNED");
    return spawned != nullptr && *spawned == '1' ? ask_proxy(socket) : read_arguments_of(peer);
}

}  // namespace parscope::channel
