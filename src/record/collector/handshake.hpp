// Receives what `channel::send_handshake` sends.
#pragma once

#include <optional>

#include "error/descriptor.hpp"
#include "record/channel/rendezvous.hpp"

namespace parscope::collector {

struct Received {
    std::optional<channel::Message> message;  // nothing if the process left without one
    Descriptor memory;
};

// It never waits, and gives nothing while the process is silent.
std::optional<Received> receive_handshake(int socket);

}  // namespace parscope::collector
