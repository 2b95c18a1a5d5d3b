#include "record/probes/cuda/module/activity.hpp"

#include <pthread.h>

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <cstring>
#include <utility>

#include "record/probes/cuda/module/time_limit.hpp"

namespace parscope::cuda {
namespace {

// CUPTI_ACTIVITY_KIND_KERNEL would make kernels run one at a time. Kernels are last, since before CUDA 13.0 Update 1
// disabling them can deadlock.
constexpr CUpti_ActivityKind activity_kinds[] = {CUPTI_ACTIVITY_KIND_MEMCPY, CUPTI_ACTIVITY_KIND_MEMCPY2,
                                                 CUPTI_ACTIVITY_KIND_MEMSET, CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL};

// A buffer comes back only when all its records are complete, which on a busy device means when it is full. So it is
// sized to fill in about a tenth of a second.
constexpr size_t min_buffer = size_t{32} << 10;
constexpr size_t max_buffer = size_t{1} << 20;
constexpr Nanoseconds too_soon_ns = 50'000'000;
constexpr Nanoseconds too_late_ns = 250'000'000;

struct Buffer {
    uint8_t* bytes;
    size_t size;
    Buffer* next;
};

// CUPTI asks while it holds locks of its own, so this one is never held during a call of CUPTI.
struct Buffers {
    pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    Buffer* lent = nullptr;
    Buffer* spare = nullptr;
    size_t size = min_buffer;
    int64_t last_asked = 0;
    std::atomic<uint32_t> lent_count{0};
    std::atomic<uint32_t> being_read{0};
    std::atomic<uint32_t> returned{0};
};
constinit Buffers buffers;

// From `malloc`, which aligns as CUPTI needs, and suits another client that takes over and frees what it is given.
Buffer* take_buffer() {
    const Nanoseconds now = monotonic_ns();
    const int64_t lasted = now - std::exchange(buffers.last_asked, now);
    if (lasted < too_soon_ns) buffers.size = std::min(2 * buffers.size, max_buffer);
    if (lasted > too_late_ns) buffers.size = std::max(buffers.size / 4, min_buffer);
    while (Buffer* spare = buffers.spare) {
        buffers.spare = spare->next;
        if (spare->size == buffers.size) return spare;
        free(spare->bytes);
        free(spare);
    }
    auto* buffer = static_cast<Buffer*>(malloc(sizeof(Buffer)));
    if (buffer != nullptr) *buffer = {static_cast<uint8_t*>(malloc(buffers.size)), buffers.size};
    if (buffer == nullptr || buffer->bytes != nullptr) return buffer;
    free(buffer);
    return nullptr;
}

// None is refused while there is memory, since before CUDA 12.9 that can crash CUPTI.
void CUPTIAPI lend_buffer(uint8_t** bytes, size_t* size, size_t* max_records) {
    as_own_work([&] {
        pthread_mutex_lock(&buffers.lock);
        Buffer* buffer = take_buffer();
        if (buffer != nullptr) {
            buffer->next = std::exchange(buffers.lent, buffer);
            buffers.lent_count++;
        }
        pthread_mutex_unlock(&buffers.lock);
        *bytes = buffer != nullptr ? buffer->bytes : nullptr;
        *size = buffer != nullptr ? buffer->size : 0;
        *max_records = 0;
    });
}

// One that an earlier client lent is left alone.
void take_back(const uint8_t* bytes) {
    pthread_mutex_lock(&buffers.lock);
    for (Buffer** link = &buffers.lent; *link != nullptr; link = &(*link)->next) {
        if ((*link)->bytes != bytes) continue;
        Buffer* buffer = std::exchange(*link, (*link)->next);
        buffer->next = std::exchange(buffers.spare, buffer);
        buffers.lent_count--;
        buffers.returned++;
        break;
    }
    pthread_mutex_unlock(&buffers.lock);
}

// The fields that all records of a device's work have.
template <class Record>
Work work_in(const Record& record, Work::Kind kind, const char* name) {
    return {.kind = kind,
            .is_in_graph = record.graphId != 0,
            .device = record.deviceId,
            .context = record.contextId,
            .stream = record.streamId,
            .correlation = record.correlationId,
            .start = record.start,
            .end = record.end,
            .name = name,
            .memory = "",
            .copies = 1};
}

Work kernel_in(const CUpti_ActivityKernel8& record) {
    Work work = work_in(record, Work::kernel, record.name != nullptr ? record.name : "(unnamed)");
    work.registers = record.registersPerThread;
    work.bytes = static_cast<uint64_t>(record.staticSharedMemory) + record.dynamicSharedMemory;
    work.grid[0] = record.gridX, work.grid[1] = record.gridY, work.grid[2] = record.gridZ;
    work.block[0] = record.blockX, work.block[1] = record.blockY, work.block[2] = record.blockZ;
    return work;
}

const char* host_memory(uint8_t kind) {
    switch (kind) {
        case CUPTI_ACTIVITY_MEMORY_KIND_PAGEABLE: return "pageable";
        case CUPTI_ACTIVITY_MEMORY_KIND_PINNED: return "pinned";
        case CUPTI_ACTIVITY_MEMORY_KIND_MANAGED:
        case CUPTI_ACTIVITY_MEMORY_KIND_MANAGED_STATIC: return "managed";
        default: return "";
    }
}

// CUDA's arrays lie on the device.
template <class Record>
Work copy_in(const Record& record) {
    Work work = work_in(record, Work::copy, "other copy");
    work.bytes = record.bytes;
    switch (record.copyKind) {
        case CUPTI_ACTIVITY_MEMCPY_KIND_HTOD:
        case CUPTI_ACTIVITY_MEMCPY_KIND_HTOA:
            work.name = "host to device";
            work.memory = host_memory(record.srcKind);
            break;
        case CUPTI_ACTIVITY_MEMCPY_KIND_DTOH:
        case CUPTI_ACTIVITY_MEMCPY_KIND_ATOH:
            work.name = "device to host";
            work.memory = host_memory(record.dstKind);
            break;
        case CUPTI_ACTIVITY_MEMCPY_KIND_ATOA:
        case CUPTI_ACTIVITY_MEMCPY_KIND_ATOD:
        case CUPTI_ACTIVITY_MEMCPY_KIND_DTOA:
        case CUPTI_ACTIVITY_MEMCPY_KIND_DTOD: work.name = "device to device"; break;
        case CUPTI_ACTIVITY_MEMCPY_KIND_HTOH: work.name = "host to host"; break;
        case CUPTI_ACTIVITY_MEMCPY_KIND_PTOP: work.name = "peer to peer"; break;
        default: break;
    }
    return work;
}

// From CUDA 12.8 a record may stand for a batch of copies. Their number follows the fields that it had until then.
uint64_t copies_in(const CUpti_ActivityMemcpy5& record) {
    constexpr uint32_t first_version_with_batches = 26;
#if CUPTI_API_VERSION >= 26
    static_assert(offsetof(CUpti_ActivityMemcpy6, copyCount) == sizeof record);
#endif
    uint64_t copies = 1;
    if (cupti.version >= first_version_with_batches)
        memcpy(&copies, reinterpret_cast<const char*>(&record) + sizeof record, sizeof copies);
    return std::max<uint64_t>(copies, 1);
}

// Each is read as the version of CUDA 11.8, which all later ones begin with.
bool read_record(const CUpti_Activity* record, Work& work) {
    switch (record->kind) {
        case CUPTI_ACTIVITY_KIND_KERNEL:
        case CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL:
            work = kernel_in(*reinterpret_cast<const CUpti_ActivityKernel8*>(record));
            return true;
        case CUPTI_ACTIVITY_KIND_MEMCPY:
            work = copy_in(*reinterpret_cast<const CUpti_ActivityMemcpy5*>(record));
            work.copies = copies_in(*reinterpret_cast<const CUpti_ActivityMemcpy5*>(record));
            return true;
        case CUPTI_ACTIVITY_KIND_MEMCPY2:
            work = copy_in(*reinterpret_cast<const CUpti_ActivityMemcpyPtoP4*>(record));
            return true;
        case CUPTI_ACTIVITY_KIND_MEMSET: {
            const auto& fill = *reinterpret_cast<const CUpti_ActivityMemset4*>(record);
            work = work_in(fill, Work::fill, "memset");
            work.bytes = fill.bytes;
            return true;
        }
        default: return false;
    }
}

// CUPTI's clock is left as it is, for the sake of a program that reads it too.
Nanoseconds cupti_time() {
    uint64_t time = 0;
    cupti.cuptiGetTimestamp(&time);
    return Nanoseconds(time);
}

// A record has no times if the device had no room for them, or if its work had not ended at a forced flush.
void read_buffer(uint8_t* bytes, size_t size) {
    const Moment now = recorder->moment(cupti_time);
    Work batch[max_work_at_once];
    size_t count = 0;
    uint64_t dropped = 0;
    CUptiResult result = CUPTI_SUCCESS;
    for (CUpti_Activity* record = nullptr;
         (result = cupti.cuptiActivityGetNextRecord(bytes, size, &record)) == CUPTI_SUCCESS;) {
        if (!read_record(record, batch[count])) continue;
        if (batch[count].start == 0 || batch[count].end < batch[count].start || now.time == 0) {
            dropped++;
        } else if (++count == max_work_at_once) {
            recorder->add(batch, std::exchange(count, 0), now);
        }
    }
    recorder->add(batch, count, now);
    recorder->count_dropped(dropped + (result == CUPTI_ERROR_MAX_LIMIT_REACHED ? 0 : 1));
}

// On CUPTI's own thread, or on the one that flushes.
void CUPTIAPI receive_buffer(CUcontext /*context*/, uint32_t /*stream*/, uint8_t* bytes, size_t /*size*/,
                             size_t valid) {
    as_own_work([&] {
        buffers.being_read++;
        if (bytes != nullptr && valid != 0) read_buffer(bytes, valid);
        take_back(bytes);
        buffers.being_read--;
    });
}

}  // namespace

bool start_activity() {
    CUptiResult result = cupti.cuptiActivityRegisterCallbacks(lend_buffer, receive_buffer);
    for (const CUpti_ActivityKind kind : activity_kinds) {
        if (result != CUPTI_SUCCESS) break;
        result = cupti.cuptiActivityEnable(kind);
        if (kind == CUPTI_ACTIVITY_KIND_MEMCPY2) result = CUPTI_SUCCESS;  // a machine may have no peers
    }
    if (result == CUPTI_SUCCESS) return true;
    note_refusal("activity records", result);
    return false;
}

void stop_activity() {
    for (const CUpti_ActivityKind kind : activity_kinds) cupti.cuptiActivityDisable(kind);
}

void flush_activity(bool is_forced) {
    cupti.cuptiActivityFlushAll(is_forced ? CUPTI_ACTIVITY_FLAG_FLUSH_FORCED : 0);
    size_t dropped = 0;
    if (cupti.cuptiActivityGetNumDroppedRecords(nullptr, 0, &dropped) == CUPTI_SUCCESS)
        recorder->count_dropped(dropped);
}

uint32_t buffers_lent() { return buffers.lent_count; }
uint32_t buffers_being_read() { return buffers.being_read; }
uint32_t buffers_returned() { return buffers.returned; }

}  // namespace parscope::cuda
