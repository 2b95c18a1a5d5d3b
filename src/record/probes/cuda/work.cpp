#include "record/probes/cuda/work.hpp"

#include <cstring>

#include "record/channel/hash.hpp"
#include "record/clock/floating_point.hpp"
#include "record/probes/cuda/busy_time.hpp"
#include "record/probes/cuda/cublas.hpp"
#include "record/probes/cuda/devices.hpp"
#include "record/runtime/spin_lock.hpp"

namespace parscope::cuda {
namespace {

// The parent of these two is the call. The collector makes `name` from `symbol`. The sizes are of the longest launch.
// clang-format off
#define FIGURES(X)                                                                                                \
    X(level, ordinal) X(count, calls) X(count, in_graphs) X(duration, time) X(length, longest) X(moment, first)   \
    X(level, grid_x) X(level, grid_y) X(level, grid_z) X(level, block_x) X(level, block_y) X(level, block_z)      \
    X(level, least_blocks) X(level, most_blocks) X(level, registers) X(level, shared)
// clang-format on
PARSCOPE_FORM(KernelFigures, "kernel", "name symbol", "device", totals, FIGURES);
#undef FIGURES

#define FIGURES(X) X(level, ordinal) X(count, calls) X(count, bytes) X(duration, time)
PARSCOPE_FORM(TransferFigures, "gpu-transfer", "name memory", "device", totals, FIGURES);
#undef FIGURES

// A device's span has its stream's `number` in the low 16 bits of its value, and a transfer's bytes above them.
#define FIGURES(X) X(level, number) X(level, ordinal) X(level, id)
PARSCOPE_FORM(StreamFigures, "gpu-stream", "", "", totals, FIGURES);
#undef FIGURES

constexpr uint32_t max_kernels_with_sites = 8192;
constexpr uint32_t max_kernels = 12'288;
constexpr uint32_t max_streams = 256;  // a device's further ones share a row
constexpr size_t remembered_stretches = size_t{1} << 16;

struct Stream {
    uint32_t number;
    Ticks busy_until;
};

struct OnDevice {
    channel::GpuUseFigures* use = nullptr;
    bool has_room = false;
    BusyTime busy;
};

// The lock is never held during a call of CUPTI.
struct Delivery {
    runtime::SpinLock lock;
    bool has_lane = false;
    runtime::Spans spans;
    runtime::FlatMap<runtime::Entry<KernelFigures>> kernels;
    runtime::FlatMap<runtime::Entry<TransferFigures>> transfers;
    runtime::FlatMap<Stream> streams;
    OnDevice devices[max_devices];
};
constinit Delivery delivery;

// Not by its address, which another kernel's name may have once a module is unloaded.
uint64_t hash_of_name(const char* name) {
    const size_t size = strlen(name);
    uint64_t hash = size;
    size_t at = 0;
    for (uint64_t word = 0; at + sizeof word <= size; at += sizeof word) {
        memcpy(&word, name + at, sizeof word);
        hash = std::rotl((hash ^ word) * 0x6a09e667f3bcc909, 29);
    }
    return channel::mix_text(hash, name + at);
}

uint16_t thread_of(RecordId site) {
    return site == 0 ? channel::whole_process : runtime::record<channel::EntryRecord>(site).thread;
}

runtime::Entry<KernelFigures> kernel_entry(const char* symbol, uint32_t device, RecordId site) {
    constexpr const char* others = "(other kernels)";
    const uint64_t key = channel::mix(hash_of_name(symbol), uint64_t{site} << 32 | device) | 1;
    if (const auto* known = delivery.kernels.find(key)) [[likely]]
        return *known;
    if (site != 0 && delivery.kernels.size() >= max_kernels_with_sites) return kernel_entry(symbol, device, 0);
    if (strcmp(symbol, others) != 0 && delivery.kernels.size() >= max_kernels) return kernel_entry(others, device, 0);
    auto* kept = delivery.kernels.insert(key);
    if (kept == nullptr) return {};
    *kept = runtime::add_entry<KernelFigures>({.texts = {"", symbol}, .thread = thread_of(site), .parent = site});
    (*kept)->ordinal = device;
    return *kept;
}

RecordId count_kernel(const Work& work, RecordId site, Stretch time) {
    const runtime::Entry<KernelFigures> entry = kernel_entry(work.name, work.device, site);
    KernelFigures& kernel = *entry.figures;
    const int64_t blocks = int64_t{work.grid[0]} * work.grid[1] * work.grid[2];
    if (kernel.calls == 0 || time.from < kernel.first) kernel.first = time.from;
    if (kernel.calls == 0 || blocks < kernel.least_blocks) kernel.least_blocks = blocks;
    kernel.most_blocks = std::max(kernel.most_blocks, blocks);
    if (time.to - time.from >= kernel.longest) {
        kernel.longest = time.to - time.from;
        kernel.grid_x = work.grid[0], kernel.grid_y = work.grid[1], kernel.grid_z = work.grid[2];
        kernel.block_x = work.block[0], kernel.block_y = work.block[1], kernel.block_z = work.block[2];
        kernel.registers = work.registers;
        kernel.shared = static_cast<int64_t>(work.bytes);
    }
    kernel.calls++;
    kernel.in_graphs += work.is_in_graph ? 1 : 0;
    kernel.time += time.to - time.from;
    return entry.id;
}

RecordId count_transfer(const Work& work, RecordId site, Stretch time) {
    const uint64_t kind =
        channel::mix(reinterpret_cast<uintptr_t>(work.name), reinterpret_cast<uintptr_t>(work.memory));
    auto* entry = delivery.transfers.insert(channel::mix(kind, uint64_t{site} << 32 | work.device) | 1);
    if (entry == nullptr) return 0;
    if (entry->figures == nullptr)
        *entry = runtime::add_entry<TransferFigures>(
            {.texts = {work.name, work.memory}, .thread = thread_of(site), .parent = site});
    (*entry)->ordinal = work.device;
    (*entry)->calls += work.copies;
    (*entry)->bytes += work.bytes;
    (*entry)->time += time.to - time.from;
    return entry->id;
}

Stream* stream_of(const Work& work) {
    uint64_t key = (uint64_t{work.context} << 32 | work.stream) * max_devices + work.device + 1;
    if (Stream* known = delivery.streams.find(key)) [[likely]]
        return known;
    const bool is_apart = delivery.streams.size() < max_streams;
    if (!is_apart) key = UINT64_MAX - work.device;
    Stream* stream = delivery.streams.insert(key);
    if (stream != nullptr && stream->number == 0) {
        stream->number = delivery.streams.size();
        *runtime::add_entry<StreamFigures>({}).figures = {stream->number, work.device,
                                                          is_apart ? int64_t{work.stream} : -1};
    }
    return stream;
}

// The spans of all devices are filed under the main thread, but have a ring of their own.
void log_work(const Work& work, RecordId entry, Stretch time, const Moment& now) {
    constexpr double clocks_differ_ns = 1000;  // from one batch to the next
    if (!delivery.has_lane) {
        const channel::Offset lane = runtime::take_buffer(sizeof(channel::Lane));
        if (lane == 0 || runtime::add_record(channel::LaneRecord{.lane = lane}) == 0) return;
        delivery.spans.open(*reinterpret_cast<channel::Lane*>(runtime::shared.base + lane), 0, true);
        delivery.has_lane = true;
    }
    Stream* stream = stream_of(work);
    if (stream == nullptr || entry == 0) return;
    if (time.from < stream->busy_until && stream->busy_until < time.to &&
        static_cast<double>(stream->busy_until - time.from) * now.tick_ns < clocks_differ_ns)
        time.from = stream->busy_until;
    stream->busy_until = time.to;
    delivery.spans.add(entry, 0, time.from, time.to,
                       (work.kind == Work::kernel ? 0 : work.bytes << 16) | stream->number);
}

OnDevice& on_device(uint32_t ordinal) {
    OnDevice& device = delivery.devices[ordinal];
    if (device.use == nullptr) {
        device.use = use_of(ordinal).figures;
        auto* room = static_cast<Stretch*>(runtime::allocate(remembered_stretches * sizeof(Stretch)));
        device.has_room = room != nullptr;
        if (device.has_room) device.busy = BusyTime({room, remembered_stretches});
    }
    return device;
}

Stretch in_ticks(const Work& work, const Moment& now) {
    const auto ticks = [&](uint64_t time) {
        return now.ticks +
               static_cast<int64_t>(static_cast<double>(static_cast<int64_t>(time) - now.time) / now.tick_ns);
    };
    return {ticks(work.start), ticks(work.end)};
}

// All of one device.
void add_device_work(std::span<const Work> all, uint32_t ordinal, const Moment& now) {
    OnDevice& device = on_device(ordinal);
    Stretch stretches[max_work_at_once];
    size_t count = 0;
    for (const Work& work : all) {
        if (work.device != ordinal) continue;
        const Stretch time = stretches[count++] = in_ticks(work, now);
        const Origin origin = origin_of(work.correlation);
        const bool is_kernel = work.kind == Work::kernel;
        log_work(work, is_kernel ? count_kernel(work, origin.site, time) : count_transfer(work, origin.site, time),
                 time, now);
        if (origin.operation != 0 && work.kind != Work::copy) add_to_operation(origin.operation, time.from, time.to);
        device.use->kernels += is_kernel ? 1 : 0;
        (is_kernel ? device.use->kernel_time : device.use->transfer_time) += time.to - time.from;
        device.use->opened = std::min(device.use->opened, time.from);
    }
    if (device.has_room) {
        device.use->busy += device.busy.add({stretches, count});
    } else {
        runtime::count_loss(schema::Loss::gpu_records_dropped, count);
    }
}

}  // namespace

void add_work(const Work* work, size_t count, const Moment& now) {
    const std::span all(work, std::min(count, max_work_at_once));
    const runtime::Locked locked(delivery.lock);
    uint64_t done = 0;
    for (const Work& each : all) {
        if (each.device >= max_devices) {
            runtime::count_loss(schema::Loss::gpu_records_dropped);
        } else if ((done >> each.device & 1) == 0) {
            done |= uint64_t{1} << each.device;
            clock::keeping_float_state([&] { add_device_work(all, each.device, now); });
        }
    }
    delivery.spans.flush();
}

void forget_work() { new (&delivery) Delivery(); }

}  // namespace parscope::cuda
