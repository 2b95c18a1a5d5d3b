// How many bytes a collective operation sends to other ranks and receives from them. A reduction counts its buffer
// once. Only the arguments that the standard makes significant for this rank are read.
#pragma once

#include "record/probes/mpi/call.hpp"

namespace parscope::mpi {

struct Volume {
    uint64_t sent = 0;
    uint64_t received = 0;
};

// A rank's place in an operation with a root. In an intercommunicator the rest of the root's group stands by.
enum class Place { root, member, bystander };

// The position of the root among the arguments, or 0.
size_t root_position(Pattern pattern);
Place place_of(const Communicator& communicator, int root);

// After the call has succeeded. With `neighbours`, the call is a neighbourhood collective.
Volume collective_volume(const Call& call, const Communicator& communicator, const Neighbours* neighbours);

// The arrays of a collective or one-sided operation that moves so much.
Buffers buffers_of(const Call& call, Volume volume);

}  // namespace parscope::mpi
