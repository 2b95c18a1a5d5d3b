// What `lamtrace -mpi` and XMPI write: the world, then records of each process, all big-endian.
#pragma once

#include <unordered_map>

#include "import/binary_file.hpp"

namespace parscope::importing {

// LAM keeps 2 MiB for each node, so a trace is read as a whole.
inline constexpr uint64_t largest_lam_file = uint64_t{1} << 30;

enum class LamKind : uint32_t { init, wrapper, output, input, no_io, on, off, buoy, colour_on, colour_off, name };

// A call, a part of one, or a change of state.
struct LamRecord {
    Nanoseconds time = 0;
    LamKind kind = LamKind::no_io;
    int32_t function = 0;  // of a wrapper, 0 at its end
    int32_t caller = 0;    // the function that completes or starts a request that `function` made
    int32_t system_us = 0;
    int32_t blocked_us = 0;
    int32_t peer = 0;  // as the program gave it; of a collective call, the root
    int32_t tag = 0;
    int32_t context = 0;
    int32_t datatype = 0;
    int32_t count = 0;  // of a receive, what the buffer holds
    int32_t matched_peer = 0;
    int32_t matched_tag = 0;

    bool is_call() const { return kind >= LamKind::output && kind <= LamKind::no_io; }
};

// A buoy or a colour.
struct LamMark {
    Nanoseconds time = 0;
    LamKind kind = LamKind::buoy;
    std::string text;
};

// Its members are ranks of the world, or -1.
struct LamCommunicator {
    int32_t context = 0;
    std::vector<Rank> own;
    std::vector<Rank> remote;
};

struct LamProcess {
    int32_t node = 0;
    int32_t pid = 0;
    std::string name;
    std::optional<Nanoseconds> initialised;
    Nanoseconds skew = 0;             // to add to its times
    std::vector<LamRecord> switches;  // of tracing, which LAM never drops. `records` has them too
    std::vector<LamRecord> records;
    std::vector<LamMark> marks;
    std::vector<LamCommunicator> communicators;                // in the order of their making
    std::unordered_map<int32_t, uint64_t> sizes_of_datatypes;  // the derived ones
};

bool is_lam_file(const Input& input);

// By rank.
std::vector<LamProcess> read_lam_file(const Input& input);

}  // namespace parscope::importing
