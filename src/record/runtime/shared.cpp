#include "record/runtime/shared.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <ctime>
#include <new>

#include "record/channel/rendezvous.hpp"
#include "record/runtime/generated_code.hpp"
#include "record/runtime/guards.hpp"
#include "record/runtime/mappings.hpp"
#include "record/runtime/own_stack.hpp"
#include "record/runtime/spin_lock.hpp"
#include "record/runtime/system_calls.hpp"
#include "record/runtime/unwind/modules.hpp"

namespace parscope::runtime {

constinit Shared shared;

namespace {

static_assert(module_shift == channel::module_shift);

constexpr size_t min_size = size_t{1} << 20;
constexpr size_t granule = Pieces::granule;
constexpr int populate_write = 23;  // MADV_POPULATE_WRITE, from Linux 5.14

// A part of the memory that is handed out from its start. Its offsets are in this order.
struct Region {
    size_t begin = 0;
    std::atomic<size_t> taken{0};  // the header counts the records instead
    std::atomic<size_t> committed{0};
    std::atomic<size_t> mapped{0};
    size_t end = 0;
    size_t step = 0;  // the least to commit at once. It begins with a page and doubles, since most processes are short

    // The page at `mapped`. The process keeps no descriptor, so the next piece is made by enlarging this.
    char* next_page = nullptr;
};

constinit Region records;
constinit Region buffers;
constinit SpinLock growth;  // held only with signals blocked, so a handler may wait for it
constinit std::atomic<bool> is_growing{false};
constinit std::atomic<bool> module_is_shared[max_modules];

size_t rounded_up(size_t bytes, size_t unit) { return (bytes + unit - 1) / unit * unit; }
size_t whole_granules(size_t bytes) { return rounded_up(bytes, granule); }

size_t limit_of(decltype(RLIMIT_AS) resource) {
    const KeepErrno keep;
    rlimit limit{RLIM_INFINITY, RLIM_INFINITY};
    getrlimit(resource, &limit);
    return limit.rlim_cur;
}

// How much more may be mapped. A program with little address space needs that itself, and may set its limit at any
// time.
size_t allowance() {
    const size_t max_mapped = std::max(min_size, limit_of(RLIMIT_AS) / 128 / granule * granule);
    return max_mapped - std::min(max_mapped, records.mapped + buffers.mapped - buffers.begin);
}

// The first touch of a page that the kernel cannot supply is SIGBUS. From inside a system call it is an error.
bool commit(char* first, size_t size) {
    if (syscall(SYS_madvise, first, size, populate_write) == 0) return true;
    if (errno != EINVAL) return false;
    for (char* page = first; page < first + size; page += 4096) {
        // Adds 0 to the page's first word.
        constexpr int wake_and_operate = 5 | 128;  // FUTEX_WAKE_OP_PRIVATE
        constexpr int add_zero = 1 << 28;
        int nobody_waits = 0;
        if (syscall(SYS_futex, &nobody_waits, wake_and_operate, 0, 0, page, add_zero) < 0 && errno == EFAULT)
            return false;
    }
    return true;
}

// A page follows the piece.
bool add_piece(Region& region, void* mapping, size_t size) {
    if (mapping == MAP_FAILED) return false;
    char* const piece = static_cast<char*>(mapping);
    note_own_mapping(piece, size);
    for (size_t at = 0; at < size; at += granule) shared.base.granules[(region.mapped + at) / granule] = piece + at;
    region.next_page = piece + size;
    region.taken = region.mapped.load();  // first, so that no buffer is taken across two pieces
    region.committed = region.mapped.load();
    region.mapped += size;
    return true;
}

bool open_region(Region& region, int memory, size_t begin, size_t end, size_t first_size) {
    region.taken = region.committed = region.mapped = region.begin = begin;
    region.end = end;
    const size_t size = first_size + getpagesize();
    void* piece = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, memory, static_cast<off_t>(begin));
    if (piece != MAP_FAILED) madvise(piece, size, MADV_DONTDUMP);
    return add_piece(region, piece, first_size);
}

// Pieces grow with the region, so that there are few.
bool map_piece(Region& region, size_t needed) {
    if (needed > region.end - region.mapped) return false;
    const size_t allowed = allowance();
    if (needed > allowed) {
        count_loss(schema::Loss::memory_given_back);
        return false;
    }
    const size_t ample = whole_granules((region.mapped - region.begin) / 4);
    const size_t size = std::clamp(ample, needed, std::min(allowed, region.end - region.mapped));
    const size_t page = getpagesize();
    is_growing = true;
    const long piece = syscall(SYS_mremap, region.next_page, page, size + page, MREMAP_MAYMOVE);
    const bool is_mapped = add_piece(region, reinterpret_cast<void*>(piece), size);
    is_growing = false;
    return is_mapped;
}

// Makes room for `size` bytes at `offset`, or else at the start of a new piece.
[[gnu::cold]] bool grow(Region& region, size_t offset, size_t size) {
    if (region.end == 0 || is_refused(SYS_rt_sigprocmask)) return false;
    const KeepErrno keep;
    bool has_grown = true;
    on_own_stack([&] {
        const Locked locked(growth);
        if (offset + size <= region.committed || offset < region.taken) return;  // another thread was first
        if (offset + size > region.mapped) {
            offset = region.mapped;
            if (!(has_grown = map_piece(region, whole_granules(size)))) return;
        }
        region.step = std::clamp<size_t>(2 * region.step, getpagesize(), granule);
        const size_t wanted = std::min<size_t>(
            rounded_up(std::max(offset + size, region.committed + region.step), getpagesize()), region.mapped);
        if ((has_grown = commit(shared.base + region.committed, wanted - region.committed))) region.committed = wanted;
    });
    return has_grown;
}

// Private pages take the place of those that are mapped.
void close_region(Region& region) {
    for (size_t begin = region.begin, end = 0; begin < region.mapped; begin = end) {
        char* const first = shared.base + begin;
        for (end = begin + granule; end < region.mapped && shared.base + end == first + (end - begin);) end += granule;
        (void)mmap(first, end - begin, PROT_READ | PROT_WRITE, MAP_FIXED | MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE,
                   -1, 0);
    }
    // Another thread may have moved that page just before a fork, and its place may be the program's by now.
    if (region.next_page != nullptr && !is_growing) munmap(region.next_page, getpagesize());
    new (&region) Region();
}

}  // namespace

int share_memory() {
    // Growing a file past its limit is SIGXFSZ.
    const size_t size = std::min(Pieces::max_bytes, limit_of(RLIMIT_FSIZE)) / min_size * min_size;
    const int memory = size == 0 ? -1 : memfd_create("parscope", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    if (memory < 0) return -1;
    // With room for the first rings, where address space is plentiful.
    const size_t first_buffers = limit_of(RLIMIT_AS) == RLIM_INFINITY ? 7 * granule : granule;
    if (ftruncate(memory, static_cast<off_t>(size)) == 0 && fcntl(memory, F_ADD_SEALS, F_SEAL_SHRINK) == 0 &&
        open_region(buffers, memory, size / 16, size, first_buffers) &&
        open_region(records, memory, 0, size / 16, granule) &&
        grow(records, 0, channel::records_offset + channel::record_size)) {
        shared.generation++;
        for (auto& is_shared : module_is_shared) is_shared.store(false, std::memory_order_relaxed);
        header().mark = channel::layout_mark;
        header().clock = static_cast<uint32_t>(shared.clock);
        header().buffers = records.end;
        header().records = 1;
        return memory;
    }
    unshare_memory();
    shared.base = nullptr;
    close(memory);
    return -1;
}

void unshare_memory() {
    close_region(records);
    close_region(buffers);
    is_growing = false;
    new (&growth) SpinLock();
}

RecordId take_record() {
    if (shared.base == nullptr) return 0;
    RecordId id = header().records.load(std::memory_order_relaxed);
    do {
        const size_t offset = channel::records_offset + size_t{id} * channel::record_size;
        if (offset >= records.committed && !grow(records, offset, channel::record_size)) {
            count_loss(schema::Loss::counters_full);
            return 0;
        }
    } while (!header().records.compare_exchange_weak(id, id + 1));
    return id;
}

channel::Offset take_buffer(size_t size) {
    if (shared.base == nullptr) return 0;
    size = (size + 63) / 64 * 64;
    for (;;) {
        size_t offset = buffers.taken;
        if (offset + size <= buffers.committed) {
            if (buffers.taken.compare_exchange_weak(offset, offset + size)) return offset;
        } else if (!grow(buffers, offset, size)) {
            count_loss(schema::Loss::no_memory);
            return 0;
        }
    }
}

channel::Lane* add_lane() {
    const channel::Offset lane = take_buffer(sizeof(channel::Lane));
    if (lane == 0 || add_record(channel::LaneRecord{.lane = lane}) == 0) return nullptr;
    return reinterpret_cast<channel::Lane*>(shared.base + lane);
}

channel::Offset reserve_buffer(size_t size, size_t committed) {
    if (shared.base == nullptr) return 0;
    const KeepErrno keep;
    size_t offset = 0;
    size = rounded_up(size, getpagesize());
    if (buffers.end != 0 && !is_refused(SYS_rt_sigprocmask))
        on_own_stack([&] {
            const Locked locked(growth);
            if (buffers.committed + size > buffers.mapped && !map_piece(buffers, whole_granules(size))) return;
            if (!commit(shared.base + buffers.committed, committed)) return;
            offset = buffers.committed;
            buffers.taken = offset + size;  // first, so that no other buffer is taken from it
            buffers.committed = offset + size;
        });
    if (offset == 0) count_loss(schema::Loss::no_memory);
    return offset;
}

bool commit_buffer(void* buffer, size_t size) {
    const KeepErrno keep;
    if (commit(static_cast<char*>(buffer), size)) return true;
    count_loss(schema::Loss::no_memory);
    return false;
}

uint32_t affordable_capacity(uint32_t wanted, size_t item_size) {
    const size_t affordable = std::min(allowance(), buffers.end - buffers.taken) / 8;
    while (wanted > min_capacity && wanted * item_size > affordable) wanted /= 2;
    return wanted;
}

void share_module_of(channel::CodeAddress address) {
    const uint32_t id = address >> module_shift;
    if (id == channel::registered_module) return share_registered_code(address);
    if (id == 0 && address != 0) return note_perf_map(ticks());
    if (id >= max_modules || module_is_shared[id].load(std::memory_order_relaxed)) return;
    const Module* module = module_is_shared[id].exchange(true) ? nullptr : module_by_id(id);
    if (module == nullptr) return;
    channel::ModuleRecord described{.id = static_cast<uint16_t>(id),
                                    .build_id_size = static_cast<uint16_t>(module->build_id_size),
                                    .path_size = static_cast<uint32_t>(strlen(module->path)),
                                    .file_size = module->file_size,
                                    .modified_ns = module->modified_ns};
    memcpy(described.build_id, module->build_id, sizeof described.build_id);
    described.path = take_buffer(described.path_size + 1);
    if (described.path == 0) return;
    memcpy(shared.base + described.path, module->path, described.path_size);
    add_record(described);
}

void count_loss(schema::Loss loss, uint64_t count) {
    if (shared.base != nullptr) header().losses[loss].fetch_add(count, std::memory_order_relaxed);
}

Nanoseconds collector_deadline(Nanoseconds timeout) {
    // It may have been suspended with the whole job, and be about to go on.
    constexpr Nanoseconds min_wait = 50 * clock::millisecond;
    const Nanoseconds now = clock::monotonic();
    const Nanoseconds seen = header().collector_seen.load(std::memory_order_relaxed);
    return seen == 0 ? now + timeout : std::clamp(seen + timeout, now + min_wait, now + timeout);
}

bool wake_collector() {
    if (shared.base == nullptr) return false;
    const KeepErrno keep;
    return channel::wake(header(), clock::monotonic());
}

}  // namespace parscope::runtime
