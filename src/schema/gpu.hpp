// The record types of GPUs, and of the work that CUDA gives them.
#pragma once

#include "schema/losses.hpp"
#include "schema/record.hpp"

namespace parscope::schema {

// clang-format off
PARSCOPE_RECORD(Gpu, "gpu", of_process, "A device that the process can see.",
    (),
    ((model, "Its name"),
     (pci, "Its address on the bus"),
     (uuid, "Its identity")),
    ((Level, ordinal, "CUDA's number for it in this process"),
     (Level, major, "Its compute capability"),
     (Level, minor, "The rest of that"),
     (Level, memory, "In bytes"),
     (Level, multiprocessors, "How many")));

PARSCOPE_RECORD(GpuUse, "gpu-use", of_process, "A device that the process has opened.",
    (), (),
    ((Level, ordinal, "As in `gpu`"),
     (Moment, opened, "When it did"),
     (Count, kernels, "How many ran"),
     (Duration, kernel_time, "Their time"),
     (Duration, transfer_time, "That of copies"),
     (Duration, busy, "That of both, with overlaps counted once"),
     (Level, live, "Bytes allocated now"),
     (Level, peak, "The most at one time")));

PARSCOPE_RECORD(GpuState, "gpu-state", of_process, "Whether the process's GPUs are measured.",
    (),
    ((state, "`measured`, or [why not](losses.md)"),
     (detail, "Such as CUPTI's error")),
    ((Moment, since, "From when that holds")));

PARSCOPE_RECORD(GpuCall, "gpu-call", of_process,
    "Calls of a CUDA function. Its location is the innermost frame outside NVIDIA's shared libraries, and its parent "
    "is that one's caller.",
    (call),
    ((function, "Its name"),
     (kind, "`launch`, `copy`, `synchronise` or `memory`")),
    ((Count, calls, "How many"),
     (Duration, time, "On the host"),
     (Moment, first, "The first"),
     (Moment, since, "When the one in progress began")));

PARSCOPE_RECORD(GpuCaller, "gpu-caller", of_process,
    "A further caller of a CUDA function. Its parent is its own caller.",
    (), (), ());

PARSCOPE_RECORD(Kernel, "kernel", of_process,
    "A kernel that its parent `gpu-call` launched. Its spans are filed under thread 0, out of order, and their value "
    "is a stream's `number`.",
    (device),
    ((name, "Readable. The collector makes it from `symbol`"),
     (symbol, "As linked")),
    ((Level, ordinal, "Its device"),
     (Count, calls, "Launches"),
     (Count, in_graphs, "Those that were parts of graphs"),
     (Duration, time, "On the device"),
     (Length, longest, "One launch"),
     (Moment, first, "The first"),
     (Level, grid_x, "The longest launch's grid"),
     (Level, grid_y, "Likewise"),
     (Level, grid_z, "Likewise"),
     (Level, block_x, "Its blocks' size"),
     (Level, block_y, "Likewise"),
     (Level, block_z, "Likewise"),
     (Level, least_blocks, "In any launch"),
     (Level, most_blocks, "In any launch"),
     (Level, registers, "For each thread"),
     (Level, shared, "Bytes of shared memory for each block")));

PARSCOPE_RECORD(GpuTransfer, "gpu-transfer", of_process,
    "Copies that its parent `gpu-call` asked for. Its spans are as a kernel's, with 65,536 × their bytes added to the "
    "value.",
    (device),
    ((name, "Their direction, or that they fill"),
     (memory, "The kind of the host's, such as pageable")),
    ((Level, ordinal, "Their device"),
     (Count, calls, "How many"),
     (Count, bytes, "What they moved"),
     (Duration, time, "On the device")));

PARSCOPE_RECORD(GpuMemory, "gpu-memory", of_process, "Device memory that its parent `gpu-call` allocated.",
    (), (),
    ((Level, ordinal, "Its device"),
     (Count, allocations, "How many"),
     (Count, frees, "How many were freed"),
     (Count, allocated, "Their sizes, added up"),
     (Level, live, "Bytes now"),
     (Level, peak, "The most at one time")));

PARSCOPE_RECORD(GpuStream, "gpu-stream", of_process, "A stream.",
    (), (),
    ((Level, number, "What stands for it in spans"),
     (Level, ordinal, "Its device"),
     (Index, id, "CUDA's. None for the one that stands for a device's further streams")));

PARSCOPE_RECORD(GpuSensors, "gpu-sensors", of_node | with_history,
    "What NVML says of a device. A sensor's mean is its sum divided by its seconds.",
    (),
    ((pci, "As in `gpu`"),
     (uuid, "Likewise"),
     (problem, "Why NVML could not be asked")),
    ((Amount, use, "The percentage of time with a kernel running, times the seconds for which it held"),
     (Amount, use_for, "Those seconds"),
     (Amount, clock, "Its frequency in MHz, times the seconds for which it held"),
     (Amount, clock_for, "Those seconds"),
     (Amount, memory_clock, "Its memory's, times the seconds for which it held"),
     (Amount, memory_clock_for, "Those seconds"),
     (Amount, power, "Its power in mW, times the seconds for which it held"),
     (Amount, power_for, "Those seconds"),
     (Amount, temperature, "Its temperature in °C, times the seconds for which it held"),
     (Amount, temperature_for, "Those seconds"),
     (Amount, memory, "Its bytes in use, times the seconds for which it held"),
     (Amount, memory_for, "Those seconds"),
     (Index, index, "Its number in nvidia-smi"),
     (Limit, most_clock, "Its highest frequency"),
     (Limit, power_limit, "The most that it may draw")));
// clang-format on

// GpuState::state, for the loss that keeps a process's GPUs from being measured.
inline std::string_view gpu_state_for(std::optional<Loss> obstacle) {
    return obstacle ? name_of(*obstacle).data() + std::string_view("gpu_").size() : "measured";
}

// The value of a kernel's or a transfer's span.
struct DeviceWork {
    static constexpr int stream_bits = 16;
    uint32_t stream = 0;
    uint64_t bytes = 0;

    constexpr uint64_t pack() const { return bytes << stream_bits | stream; }
    static constexpr DeviceWork unpack(uint64_t value) {
        return {static_cast<uint32_t>(value % (1U << stream_bits)), value >> stream_bits};
    }
};

}  // namespace parscope::schema
