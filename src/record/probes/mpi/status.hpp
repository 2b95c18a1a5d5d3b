// What a completed MPI_Status says.
#pragma once

#include "record/probes/mpi/library.hpp"

namespace parscope::mpi {

struct Status {
    int source;
    int tag;
    uint64_t bytes;
    bool cancelled;
};

// Room for a status, for when the program ignores its own.
struct OwnStatus {
    alignas(Word) char bytes[max_status_size];

    [[gnu::always_inline]] void supply(Word& argument) {
        if (argument == abi.status_ignore) argument = as_word(bytes);
    }
};

template <class T>
[[gnu::always_inline]] inline T status_field(Word status, size_t offset) {
    T value;
    memcpy(&value, as_pointer<char>(status) + offset, sizeof value);
    return value;
}

inline int status_error(Word status) { return status_field<int>(status, abi.source_offset + 2 * sizeof(int)); }

[[gnu::noinline]] inline Status read_opaque_status(Word status) {
    int cancelled = 0;
    int64_t bytes = 0;
    ask(Id::MPI_Test_cancelled, status, &cancelled);
    ask(Id::MPI_Get_elements_x, status, abi.byte, &bytes);
    return {status_field<int>(status, abi.source_offset), status_field<int>(status, abi.source_offset + sizeof(int)),
            bytes < 0 ? 0 : static_cast<uint64_t>(bytes), cancelled != 0};
}

[[gnu::always_inline]] inline Status read_status(Word status) {
    if (abi.status_layout == StatusLayout::open_mpi) {
        return {status_field<int>(status, 0), status_field<int>(status, 4), status_field<uint64_t>(status, 16),
                status_field<int>(status, 12) != 0};
    }
    if (abi.status_layout == StatusLayout::mpich) {
        const auto high = status_field<uint32_t>(status, 4);
        return {status_field<int>(status, 8), status_field<int>(status, 12),
                status_field<uint32_t>(status, 0) | uint64_t{high >> 1} << 32, (high & 1) != 0};
    }
    return read_opaque_status(status);
}

// The private fields are read directly only if this library keeps them where its family does. After MPI_Init.
inline void check_status_layout() {
    constexpr uint64_t size = 0x512345678;
    OwnStatus status{};
    const auto reads_back = [&](int cancelled) {
        if (!ask(Id::MPI_Status_set_cancelled, status.bytes, cancelled)) return false;
        const Status read = read_status(as_word(status.bytes));
        return read.bytes == size && read.cancelled == (cancelled != 0);
    };
    if (!ask(Id::MPI_Status_set_elements_x, status.bytes, abi.byte, size) || !reads_back(0) || !reads_back(1))
        abi.status_layout = StatusLayout::opaque;
}

}  // namespace parscope::mpi
