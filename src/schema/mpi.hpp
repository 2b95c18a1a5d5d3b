// What the numbers in MPI's events and counters mean. The enumerations are those of run.proto.
#pragma once

#include "schema/enums.hpp"
#include "schema/units.hpp"

namespace parscope::schema {

// A peer is a rank, or one of these.
inline constexpr Rank no_peer = -1;
inline constexpr Rank any_peer = -2;
inline constexpr Rank foreign_peer = -3;  // of another world

inline constexpr int32_t no_tag = -1;
inline constexpr int32_t any_tag = -2;

// Tags that are equal modulo this share their message numbers, which bounds the memory for them.
inline constexpr int32_t tag_classes = 1021;

// Shorter calls share this key: they hardly wait, and their counter is found without waiting for the clock.
inline constexpr int min_duration_key = 9;

// The key of a counter of `calls`.
[[gnu::always_inline]] constexpr int duration_key(Ticks duration) {
    return (__builtin_clzll(duration | uint64_t{1} << (min_duration_key - 1)) ^ 63) + 1;
}

// The key of a counter of `sizes`, and the most bytes that it holds.
[[gnu::always_inline]] constexpr int size_key(uint64_t bytes) {
    return bytes == 0 ? 0 : (__builtin_clzll(2 * bytes - 1) ^ 63) + 1;
}
constexpr uint64_t max_bytes_of(int size_key) { return size_key <= 0 ? 0 : uint64_t{1} << ((size_key - 1) & 63); }

constexpr bool starts_or_ends_mpi(Role role) { return role == Role::start_up || role == Role::shut_down; }
constexpr bool transfers_nothing(Role role) { return role == Role::local || starts_or_ends_mpi(role); }
constexpr bool is_time_in_calls(Counted what) { return what == Counted::calls || what == Counted::untimed_polls; }
constexpr bool is_sending(PartKind kind) { return kind <= PartKind::send_done || kind == PartKind::send_cancelled; }
constexpr bool only_names_partner(PartKind kind) { return kind >= PartKind::neighbour; }
constexpr bool is_collective(PartKind kind) {
    return kind >= PartKind::collective && kind <= PartKind::collective_done;
}

}  // namespace parscope::schema
