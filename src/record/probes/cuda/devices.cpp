#include "record/probes/cuda/devices.hpp"

#include "record/runtime/spin_lock.hpp"

namespace parscope::cuda {
namespace {

struct Block {
    schema::InProcess<schema::GpuMemory>* account;  // null once it is released
    schema::InProcess<schema::GpuUse>* use;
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
    schema::InProcess<schema::GpuUse>* uses[max_devices] = {};
    runtime::FlatMap<schema::InProcess<schema::GpuMemory>*> accounts;  // by site and device
    runtime::FlatMap<Block> blocks;                                    // by address
};
constinit Devices devices;

}  // namespace

void describe_device(const Device& device) {
    *runtime::add_series<schema::Gpu>({.labels = {.model = device.model, .pci = device.pci, .uuid = device.uuid}})
         .metrics = {.ordinal = device.ordinal,
                     .major = device.major,
                     .minor = device.minor,
                     .memory = static_cast<int64_t>(device.memory_bytes),
                     .multiprocessors = device.multiprocessors};
}

schema::InProcess<schema::GpuUse>* use_of(uint32_t device) {
    if (device >= max_devices) return runtime::Series<schema::GpuUse>().metrics;
    const runtime::Locked locked(devices.lock);
    auto*& use = devices.uses[device];
    if (use == nullptr) {
        use = runtime::add_series<schema::GpuUse>({}).metrics;
        use->ordinal = device;
        use->opened = runtime::ticks();
    }
    return use;
}

void note_allocation(uint64_t address, uint64_t bytes, uint32_t device, const void* owner) {
    const runtime::KeepErrno keep;
    const Caller* caller = present_caller();
    if (caller == nullptr || address == 0) return;
    auto* const use = use_of(device);
    const runtime::Locked locked(devices.lock);
    schema::InProcess<schema::GpuMemory>** account =
        devices.accounts.insert((uint64_t{caller->call.id} + 1) << 32 | device);
    Block* block = account == nullptr ? nullptr : devices.blocks.insert(address);
    if (block == nullptr) return runtime::count_loss(Loss::allocations_not_followed);
    if (*account == nullptr) {
        *account = runtime::add_series<schema::GpuMemory>(
                       {.thread = runtime::current_thread->number, .parent = caller->call.id})
                       .metrics;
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
