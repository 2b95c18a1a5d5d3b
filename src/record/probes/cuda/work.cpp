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

constexpr uint32_t max_kernels_with_sites = 8192;
constexpr uint32_t max_kernels = 12'288;
constexpr uint32_t max_streams = 256;  // a device's further ones share a row
constexpr size_t remembered_intervals = size_t{1} << 16;

struct Stream {
    uint32_t number;
    Ticks busy_until;
};

struct OnDevice {
    schema::InProcess<schema::GpuUse>* use = nullptr;
    bool has_room = false;
    BusyTime busy;
};

// The lock is never held during a call of CUPTI.
struct Delivery {
    runtime::SpinLock lock;
    bool has_lane = false;
    runtime::Spans spans;
    runtime::FlatMap<runtime::Series<schema::Kernel>> kernels;
    runtime::FlatMap<runtime::Series<schema::GpuTransfer>> transfers;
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
    return site == 0 ? channel::whole_process : runtime::record<channel::SeriesRecord>(site).thread;
}

runtime::Series<schema::Kernel> kernel_series(const char* symbol, uint32_t device, RecordId site) {
    constexpr const char* others = "(other kernels)";
    const uint64_t key = channel::mix(hash_of_name(symbol), uint64_t{site} << 32 | device) | 1;
    if (const auto* known = delivery.kernels.find(key)) [[likely]]
        return *known;
    if (site != 0 && delivery.kernels.size() >= max_kernels_with_sites) return kernel_series(symbol, device, 0);
    if (strcmp(symbol, others) != 0 && delivery.kernels.size() >= max_kernels) return kernel_series(others, device, 0);
    auto* kept = delivery.kernels.insert(key);
    if (kept == nullptr) return {};
    *kept =
        runtime::add_series<schema::Kernel>({.labels = {.symbol = symbol}, .thread = thread_of(site), .parent = site});
    (*kept)->ordinal = device;
    return *kept;
}

RecordId count_kernel(const Work& work, RecordId site, Interval time) {
    const runtime::Series<schema::Kernel> series = kernel_series(work.name, work.device, site);
    auto& kernel = *series.metrics;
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
    return series.id;
}

RecordId count_transfer(const Work& work, RecordId site, Interval time) {
    const uint64_t kind =
        channel::mix(reinterpret_cast<uintptr_t>(work.name), reinterpret_cast<uintptr_t>(work.memory));
    auto* series = delivery.transfers.insert(channel::mix(kind, uint64_t{site} << 32 | work.device) | 1);
    if (series == nullptr) return 0;
    if (series->metrics == nullptr)
        *series = runtime::add_series<schema::GpuTransfer>(
            {.labels = {.name = work.name, .memory = work.memory}, .thread = thread_of(site), .parent = site});
    (*series)->ordinal = work.device;
    (*series)->calls += work.copies;
    (*series)->bytes += work.bytes;
    (*series)->time += time.to - time.from;
    return series->id;
}

Stream* stream_of(const Work& work) {
    uint64_t key = (uint64_t{work.context} << 32 | work.stream) * max_devices + work.device + 1;
    if (Stream* known = delivery.streams.find(key)) [[likely]]
        return known;
    const bool has_own_row = delivery.streams.size() < max_streams;
    if (!has_own_row) key = UINT64_MAX - work.device;
    Stream* stream = delivery.streams.insert(key);
    if (stream != nullptr && stream->number == 0) {
        stream->number = delivery.streams.size();
        *runtime::add_series<schema::GpuStream>({}).metrics = {
            .number = stream->number,
            .ordinal = work.device,
            .id = has_own_row ? int64_t{work.stream} : schema::Index::none};
    }
    return stream;
}

// The spans of all devices are filed under the main thread, but have a ring of their own.
void log_work(const Work& work, RecordId series, Interval time, const Moment& now) {
    constexpr double clocks_differ_ns = 1000;  // from one batch to the next
    if (!delivery.has_lane) {
        channel::Lane* const lane = runtime::add_lane();
        if (lane == nullptr) return;
        delivery.spans.open(*lane, 0, true);
        delivery.has_lane = true;
    }
    Stream* stream = stream_of(work);
    if (stream == nullptr || series == 0) return;
    if (time.from < stream->busy_until && stream->busy_until < time.to &&
        static_cast<double>(stream->busy_until - time.from) * now.tick_ns < clocks_differ_ns)
        time.from = stream->busy_until;
    stream->busy_until = time.to;
    const bool is_kernel = work.kind == Work::kernel;
    const auto kind = is_kernel ? runtime::SpanKind(schema::Kernel::Span::device) : schema::GpuTransfer::Span::device;
    delivery.spans.add(series, kind, time.from, time.to,
                       schema::DeviceWork{stream->number, is_kernel ? 0 : work.bytes}.pack());
}

OnDevice& on_device(uint32_t ordinal) {
    OnDevice& device = delivery.devices[ordinal];
    if (device.use == nullptr) {
        device.use = use_of(ordinal);
        auto* room = static_cast<Interval*>(runtime::allocate(remembered_intervals * sizeof(Interval)));
        device.has_room = room != nullptr;
        if (device.has_room) device.busy = BusyTime({room, remembered_intervals});
    }
    return device;
}

Interval in_ticks(const Work& work, const Moment& now) {
    const auto ticks = [&](uint64_t time) {
        return now.ticks +
               static_cast<int64_t>(static_cast<double>(static_cast<int64_t>(time) - now.time) / now.tick_ns);
    };
    return {ticks(work.start), ticks(work.end)};
}

// All of one device.
void add_device_work(std::span<const Work> all, uint32_t ordinal, const Moment& now) {
    OnDevice& device = on_device(ordinal);
    Interval intervals[max_work_at_once];
    size_t count = 0;
    for (const Work& work : all) {
        if (work.device != ordinal) continue;
        const Interval time = intervals[count++] = in_ticks(work, now);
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
        device.use->busy += device.busy.add({intervals, count});
    } else {
        runtime::count_loss(Loss::gpu_records_dropped, count);
    }
}

}  // namespace

void add_work(const Work* work, size_t count, const Moment& now) {
    const std::span all(work, std::min(count, max_work_at_once));
    const runtime::Locked locked(delivery.lock);
    uint64_t done = 0;
    for (const Work& each : all) {
        if (each.device >= max_devices) {
            runtime::count_loss(Loss::gpu_records_dropped);
        } else if ((done >> each.device & 1) == 0) {
            done |= uint64_t{1} << each.device;
            clock::keeping_float_state([&] { add_device_work(all, each.device, now); });
        }
    }
    delivery.spans.flush();
}

void forget_work() { new (&delivery) Delivery(); }

}  // namespace parscope::cuda
