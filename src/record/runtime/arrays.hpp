// What is known of the program's memory: the blocks that the heap probe follows, and the names that the program has
// given. The MPI probe asks what a buffer lies in.
#pragma once

#include <optional>
#include <string_view>

#include "record/runtime/account.hpp"

namespace parscope::runtime {

// The name holds until the memory is freed, reallocated or named again.
void name_array(const void* begin, size_t bytes, std::string_view name);

// For memory that is about to be freed, perhaps by way of another address.
void unname_array(const void* begin, size_t bytes);

struct Block {
    uintptr_t begin;
    size_t size;
    Account* account;
    size_t unnamed;      // how much of it that account holds
    int64_t after_peak;  // from Account::add
};

// Above 0 while the thread may hold a lock of the tables here, or forks. A signal handler then leaves them alone.
[[gnu::visibility("hidden")]] constinit inline thread_local unsigned in_arrays = 0;

struct InArrays {
    InArrays() {
        in_arrays++;
        std::atomic_signal_fence(std::memory_order_seq_cst);
    }
    InArrays(const InArrays&) = delete;
    InArrays& operator=(const InArrays&) = delete;
    ~InArrays() {
        std::atomic_signal_fence(std::memory_order_seq_cst);
        in_arrays--;
    }
};

// How many blocks and names begin at addresses like this one. Neighbours share a cache line.
inline constexpr size_t beginnings_size = size_t{1} << 18;
[[gnu::visibility("hidden")]] extern constinit std::atomic<uint8_t> beginnings[beginnings_size];

[[gnu::always_inline]] inline std::atomic<uint8_t>& beginnings_at(uintptr_t address) {
    return beginnings[address / 64 % beginnings_size];
}

// False for nearly all that are neither followed nor named, and quick enough for each `free`.
[[gnu::always_inline]] inline bool may_be_known(const void* begin) {
    return beginnings_at(reinterpret_cast<uintptr_t>(begin)).load(std::memory_order_relaxed) != 0;
}

// These four are called `InArrays`. A block is taken out before the allocator has it back, since another thread may
// then be given its address at once. After that it is either ended, or put back.
void add_block(const void* begin, size_t bytes, Account& account);
std::optional<Block> take_block(const void* begin);
void end_block(const void* begin, const std::optional<Block>& taken);
void put_back(const Block& block);

// Addresses of which the same is known.
struct AddressRange {
    uintptr_t begin = 0;
    uintptr_t end = UINTPTR_MAX;
    const Account* account = nullptr;  // null between blocks and names
};
AddressRange range_at(uintptr_t address);

// Changes whenever an answer of `range_at` may have.
[[gnu::visibility("hidden")]] extern constinit std::atomic<uint64_t> arrays_version;

// In a forked child.
void forget_arrays();

}  // namespace parscope::runtime
