#include "record/collector/handshake.hpp"

#include <sys/socket.h>

#include <cerrno>
#include <cstring>

namespace parscope::collector {
namespace {

std::optional<Received> receive_once(int socket) {
    channel::Message said;
    iovec content{&said, sizeof said};
    alignas(cmsghdr) char control[CMSG_SPACE(sizeof(int))] = {};
    msghdr message{.msg_iov = &content, .msg_iovlen = 1, .msg_control = control, .msg_controllen = sizeof control};
    const ssize_t size = recvmsg(socket, &message, MSG_DONTWAIT | MSG_CMSG_CLOEXEC);
    if (size < 0 && (errno == EAGAIN || errno == EINTR)) return std::nullopt;
    int memory = -1;
    const cmsghdr* rights = size > 0 ? CMSG_FIRSTHDR(&message) : nullptr;
    if (rights != nullptr && rights->cmsg_type == SCM_RIGHTS) memcpy(&memory, CMSG_DATA(rights), sizeof memory);
    return Received{size == sizeof said ? std::optional(said) : std::nullopt, Descriptor(memory)};
}

}  // namespace

// Linux looks first for a message, and then whether the peer has closed. A process that sends and closes in between
// seems to have left without a word, though its message is there.
std::optional<Received> receive_handshake(int socket) {
    std::optional<Received> received = receive_once(socket);
    if (received && !received->message) return receive_once(socket);
    return received;
}

}  // namespace parscope::collector
