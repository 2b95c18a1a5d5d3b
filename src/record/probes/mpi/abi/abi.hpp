// All that differs between MPI's binary interfaces. Each ABI's module is one file in this folder that fills this in,
// and a test compares each with a real `mpi.h`.
#pragma once

#include <cstdint>

namespace parscope::mpi {

// Where a status keeps its size and whether it was cancelled. An opaque one is asked through MPI.
enum class StatusLayout : uint8_t { opaque, open_mpi, mpich };

struct Abi {
    const char* name;  // null for an unknown MPI

    uintptr_t handle_mask;
    uint32_t handle_size;
    uint32_t status_size;
    uint32_t source_offset;  // MPI_TAG and MPI_ERROR follow
    StatusLayout status_layout;
    uint32_t status_in_request;  // see request_object.hpp; 0 where statuses are supplied
    bool describes_exchanges;    // MPICH, up to 5.0 at least, leaves a stale status for an MPI_Isendrecv
    uintptr_t status_ignore;     // also MPI_STATUSES_IGNORE
    uintptr_t in_place;

    int any_source;
    int any_tag;
    int proc_null;
    int root;
    int undefined;
    int thread_multiple;
    int error_in_status;
    int error_pending;
    int cart;
    int graph;
    int dist_graph;
    int lock_exclusive;

    uintptr_t comm_world;
    uintptr_t comm_self;
    uintptr_t comm_null;
    uintptr_t request_null;
    uintptr_t byte;
    uintptr_t no_op;
};

inline constexpr uint32_t max_status_size = 32;

// The symbols of a loaded library.
struct Symbols {
    const void* library;
    void* (*find)(const void* library, const char* name);

    void* operator[](const char* name) const { return find(library, name); }
};

// Each tells whether a library is its own, and if so fills in `abi`.
bool recognise_standard_abi(Symbols symbols, Abi& abi);
bool recognise_open_mpi(Symbols symbols, Abi& abi);
bool recognise_mpich(Symbols symbols, Abi& abi);

// The standard ABI comes first, since the libraries that have it are built on the other two.
inline constexpr bool (*abi_modules[])(Symbols, Abi&) = {recognise_standard_abi, recognise_open_mpi, recognise_mpich};

}  // namespace parscope::mpi
