// The kernel's counts of TCP traffic, which tell whether messages go that way whatever the MPI.
#include <linux/inet_diag.h>
#include <linux/netlink.h>
#include <linux/rtnetlink.h>
#include <linux/sock_diag.h>
#include <linux/tcp.h>
#include <netinet/in.h>
#include <sys/socket.h>

#include <algorithm>
#include <cstring>

#include "error/descriptor.hpp"
#include "record/collector/system.hpp"

namespace parscope::collector {
namespace {

void read_connection(const nlmsghdr* message, TcpBytes& bytes) {
    const auto* connection = static_cast<const inet_diag_msg*>(NLMSG_DATA(message));
    auto left = static_cast<int>(message->nlmsg_len - NLMSG_LENGTH(sizeof *connection));
    for (const auto* attribute = reinterpret_cast<const rtattr*>(connection + 1); RTA_OK(attribute, left);
         attribute = RTA_NEXT(attribute, left)) {
        if (attribute->rta_type != INET_DIAG_INFO) continue;
        tcp_info info{};
        memcpy(&info, RTA_DATA(attribute), std::min<size_t>(sizeof info, RTA_PAYLOAD(attribute)));
        bytes[connection->idiag_inode] = info.tcpi_bytes_acked;
    }
}

void read_family(uint8_t family, TcpBytes& bytes) {
    constexpr uint32_t established = 1U << 1;
    struct {
        nlmsghdr header;
        inet_diag_req_v2 body;
    } const request{
        {.nlmsg_len = sizeof request, .nlmsg_type = SOCK_DIAG_BY_FAMILY, .nlmsg_flags = NLM_F_REQUEST | NLM_F_DUMP},
        {.sdiag_family = family,
         .sdiag_protocol = IPPROTO_TCP,
         .idiag_ext = 1U << (INET_DIAG_INFO - 1),
         .idiag_states = established}};
    const Descriptor kernel(socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, NETLINK_SOCK_DIAG));
    if (!kernel || send(*kernel, &request, sizeof request, 0) < 0) return;
    std::vector<uint64_t> buffer(4096);
    for (ssize_t size = 0; (size = recv(*kernel, buffer.data(), buffer.size() * sizeof(uint64_t), 0)) > 0;) {
        for (auto* message = reinterpret_cast<nlmsghdr*>(buffer.data()); NLMSG_OK(message, size);
             message = NLMSG_NEXT(message, size)) {
            if (message->nlmsg_type != SOCK_DIAG_BY_FAMILY) return;
            read_connection(message, bytes);
        }
    }
}

}  // namespace

TcpBytes read_tcp_bytes() {
    TcpBytes bytes;
    read_family(AF_INET, bytes);
    read_family(AF_INET6, bytes);
    return bytes;
}

}  // namespace parscope::collector
