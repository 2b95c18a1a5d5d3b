// All that the preloaded library and the CUDA module agree on. The module, which the driver loads, speaks CUPTI and
// keeps no metrics. The recorder keeps them, and knows nothing of NVIDIA's headers.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string_view>

#include "schema/losses.hpp"
#include "schema/units.hpp"

namespace parscope::cuda {

using schema::Loss;

enum class CallKind : uint8_t { none, launch, copy, synchronise, memory };

// Of CUDA's runtime or driver. It stays where it is.
struct Function {
    char name[47];
    CallKind kind;
};

struct Device {
    uint32_t ordinal;
    char model[128];
    char pci[32];
    char uuid[40];
    int major;
    int minor;
    int multiprocessors;
    uint64_t memory_bytes;
};

// Something that a device has done. Times are nanoseconds of CUPTI's clock.
struct Work {
    enum Kind : uint8_t { kernel, copy, fill } kind;
    bool is_in_graph;
    uint16_t registers;
    uint32_t device;
    uint32_t context;
    uint32_t stream;
    uint32_t correlation;  // that of the call that asked for it
    uint64_t start;
    uint64_t end;
    const char* name;    // a kernel's symbol, or a transfer's direction
    const char* memory;  // the host's side of a transfer
    uint64_t bytes;      // transferred, or a block's shared memory
    uint64_t copies;     // how many a transfer stands for
    int32_t grid[3];
    int32_t block[3];
};

// One moment on both clocks.
struct Moment {
    Ticks ticks;
    Nanoseconds time;
    double tick_ns;
};

// What the recorder may ask of the module.
struct Module {
    void (*finish)();                       // the process ends, perhaps in a signal handler
    void (*release_cupti)(bool is_static);  // the program is about to use CUPTI itself
};

// Each of these keeps `errno`, and does nothing in a forked child.
struct Recorder {
    bool (*begin)(const Module&);                                          // false if the module is to do nothing
    void (*note_state)(std::optional<Loss> obstacle, const char* detail);  // none once the GPUs are measured
    void (*as_own_work)(void (*work)(void*), void* argument);

    void (*describe)(const Device&);
    void (*open)(uint32_t device);

    // On the calling thread. `join` is for a call within the one that was entered.
    void (*enter)(const Function&, uint32_t correlation);
    void (*join)(uint32_t correlation);
    void (*leave)();

    // Between `enter` and `leave`. A block without an owner outlives its context.
    void (*allocate)(uint64_t address, uint64_t bytes, uint32_t device, const void* owner);
    void (*release)(uint64_t address);
    void (*release_all)(const void* owner);

    Moment (*moment)(Nanoseconds (*clock)());
    void (*add)(const Work* work, size_t count, const Moment& now);
    void (*count_dropped)(uint64_t records);
};

inline constexpr size_t max_work_at_once = 128;
inline constexpr const char* recorder_symbol = "parscope_cuda_recorder";

// Of the name by which the module loads its own CUPTI. A program that loads from a descriptor spells it otherwise.
inline constexpr const char* private_copy_prefix = "/proc/thread-self/./fd/";

inline const char* file_name_in(const char* path) {
    const char* const slash = strrchr(path, '/');
    return slash != nullptr ? slash + 1 : path;
}

// Python's wheels may add a hash to the name.
inline bool is_shared_cupti(const char* path) {
    const std::string_view name = file_name_in(path);
    return name.starts_with("libcupti.") || name.starts_with("libcupti-");
}

}  // namespace parscope::cuda
