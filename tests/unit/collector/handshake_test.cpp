#include "record/collector/handshake.hpp"

#include <gtest/gtest.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <chrono>
#include <thread>

namespace parscope::collector {
namespace {

std::array<int, 2> connected_sockets() {
    std::array<int, 2> ends{};
    EXPECT_EQ(socketpair(AF_UNIX, SOCK_SEQPACKET, 0, ends.data()), 0);
    return ends;
}

TEST(Handshake, SilenceIsToldFromLeaving) {
    const auto [own, peer] = connected_sockets();
    const Descriptor socket(own);
    EXPECT_FALSE(receive_handshake(own));
    close(peer);
    const std::optional<Received> received = receive_handshake(own);
    EXPECT_TRUE(received && !received->message);
}

// The kernel's race comes about once in 5,000 tries on two cores.
TEST(Handshake, IsNotLostWhenItsSenderClosesAtOnce) {
    std::atomic<int> next{-1};
    const std::jthread sender([&](const std::stop_token& stop) {
        while (!stop.stop_requested())
            if (const Descriptor socket(next.exchange(-1)); socket)
                channel::send_handshake(*socket, channel::Handshake::process);
    });
    const auto end = std::chrono::steady_clock::now() + std::chrono::seconds(1);
    while (std::chrono::steady_clock::now() < end) {
        const auto [own, peer] = connected_sockets();
        const Descriptor socket(own);
        next = peer;
        std::optional<Received> received;
        while (!received) received = receive_handshake(own);
        ASSERT_TRUE(received->message);
    }
}

}  // namespace
}  // namespace parscope::collector
