#include "record/probes/cuda/devices.hpp"

#include "record/runtime/spin_lock.hpp"

namespace parscope::cuda {
namespace {

// Its parent is the call.
#define FIGURES(X) \
    X(level, ordinal) X(count, allocations) X(count, frees) X(count, allocated) X(level, live) X(level, peak)
PARSCOPE_FORM(MemoryFigures, "gpu-memory", "", "", totals, FIGURES);
#undef FIGURES

struct Block {
    MemoryFigures* account;  // null once it is released
    channel::GpuUseFigures* use;
    int64_t bytes;
    const void* owner;

    bool is_spent() const { return account == nullptr; }

    void release() {
        if (is_spent()) return;
        account->frees++;
        account->live -= bytes;
        use->live -= bytes;
        account = nullptr;
    }
};

struct Devices {
    runtime::SpinLock lock;
    channel::GpuUseFigures* uses[max_devices] = {};
    RecordId use_ids[max_devices] = {};
    runtime::FlatMap<MemoryFigures*> accounts;  // by site and device
    runtime::FlatMap<Block> blocks;             // by address
};
constinit Devices devices;

}  // namespace

void describe_device(const Device& device) {
    *runtime::add_entry<channel::GpuFigures>({.texts = {device.model, device.pci, device.uuid}}).figures = {
        device.ordinal, device.major, device.minor, static_cast<int64_t>(device.memory_bytes), device.multiprocessors};
}

runtime::Entry<channel::GpuUseFigures> use_of(uint32_t device) {
    if (device >= max_devices) return {};
    const runtime::Locked locked(devices.lock);
    if (devices.uses[device] == nullptr) {
        const auto use = runtime::add_entry<channel::GpuUseFigures>({});
        use->ordinal = device;
        use->opened = runtime::ticks();
        devices.uses[device] = use.figures;
        devices.use_ids[device] = use.id;
    }
    return {devices.use_ids[device], devices.uses[device]};
}

void note_allocation(uint64_t address, uint64_t bytes, uint32_t device, const void* owner) {
    const runtime::KeepErrno keep;
    const Caller* caller = present_caller();
    if (caller == nullptr || address == 0) return;
    channel::GpuUseFigures* const use = use_of(device).figures;
    const runtime::Locked locked(devices.lock);
    MemoryFigures** account = devices.accounts.insert((uint64_t{caller->call.id} + 1) << 32 | device);
    Block* block = account == nullptr ? nullptr : devices.blocks.insert(address);
    if (block == nullptr) return runtime::count_loss(schema::Loss::allocations_not_followed);
    if (*account == nullptr) {
        *account =
            runtime::add_entry<MemoryFigures>({.thread = runtime::current_thread->number, .parent = caller->call.id})
                .figures;
        (*account)->ordinal = device;
    }
    block->release();  // it has gone in a way that is not followed
    *block = {*account, use, static_cast<int64_t>(bytes), owner};
    block->account->allocations++;
    block->account->allocated += bytes;
    block->account->peak = std::max(block->account->peak, block->account->live += block->bytes);
    use->peak = std::max(use->peak, use->live += block->bytes);
}

void note_release(uint64_t address) {
    if (address == 0) return;
    const runtime::Locked locked(devices.lock);
    if (Block* block = devices.blocks.find(address)) block->release();
}

void note_end_of(const void* owner) {
    const runtime::Locked locked(devices.lock);
    devices.blocks.for_each([&](Block& block) {
        if (block.owner == owner) block.release();
    });
}

void forget_devices() { new (&devices) Devices(); }

}  // namespace parscope::cuda
