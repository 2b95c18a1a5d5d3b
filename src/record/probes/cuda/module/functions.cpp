#include "record/probes/cuda/module/functions.hpp"

#include <algorithm>
#include <cstring>
#include <initializer_list>
#include <string_view>

namespace parscope::cuda {
namespace {

using std::string_view;

constexpr CUpti_CallbackId max_ids = 2048;
constinit Followed functions[2][max_ids] = {};  // the runtime's and the driver's

bool starts_with_any(string_view text, std::initializer_list<string_view> starts) {
    return std::ranges::any_of(starts, [&](string_view start) { return text.starts_with(start); });
}

// `verb` is the name without "cuda" or "cu".
CallKind kind_of(string_view verb) {
    if (starts_with_any(verb, {"Launch", "GraphLaunch"}))
        return verb == "LaunchHostFunc" ? CallKind::none : CallKind::launch;
    if (starts_with_any(verb, {"Memcpy", "Memset"})) return CallKind::copy;
    if (verb.ends_with("Synchronize")) return CallKind::synchronise;
    const bool is_memory =
        starts_with_any(verb, {"Malloc", "Free", "HostAlloc", "HostRegister", "HostUnregister", "MemAlloc", "MemFree",
                               "MemHostAlloc", "MemHostRegister", "MemHostUnregister", "MemCreate", "MemRelease",
                               "DeviceReset", "CtxDestroy", "DevicePrimaryCtxReset"});
    return is_memory ? CallKind::memory : CallKind::none;
}

// Parameters are read only of the versions that are known.
Effect effect_of(CUpti_CallbackDomain domain, CUpti_CallbackId id) {
    using enum Effect;
#define RUNTIME(name) case CUPTI_RUNTIME_TRACE_CBID_##name:
#define DRIVER(name) case CUPTI_DRIVER_TRACE_CBID_##name:
    // clang-format off
    if (domain == CUPTI_CB_DOMAIN_RUNTIME_API) {
        switch (id) {
            RUNTIME(cudaMalloc_v3020) RUNTIME(cudaMallocManaged_v6000) return allocate;
            RUNTIME(cudaMallocAsync_v11020) RUNTIME(cudaMallocAsync_ptsz_v11020) RUNTIME(cudaMallocFromPoolAsync_v11020)
            RUNTIME(cudaMallocFromPoolAsync_ptsz_v11020) return allocate_in_pool;
            RUNTIME(cudaMallocPitch_v3020) return allocate_rows;
            RUNTIME(cudaMalloc3D_v3020) return allocate_box;
            RUNTIME(cudaFree_v3020) RUNTIME(cudaFreeAsync_v11020) RUNTIME(cudaFreeAsync_ptsz_v11020) return release;
            RUNTIME(cudaDeviceReset_v3020) return reset;
            default: return none;
        }
    }
    switch (id) {
        DRIVER(cuMemAlloc_v2) DRIVER(cuMemAllocManaged) return allocate;
        DRIVER(cuMemAllocAsync) DRIVER(cuMemAllocAsync_ptsz) DRIVER(cuMemAllocFromPoolAsync)
        DRIVER(cuMemAllocFromPoolAsync_ptsz) return allocate_in_pool;
        DRIVER(cuMemAllocPitch_v2) return allocate_rows;
        DRIVER(cuMemCreate) return create;
        DRIVER(cuMemFree_v2) DRIVER(cuMemFreeAsync) DRIVER(cuMemFreeAsync_ptsz) DRIVER(cuMemRelease) return release;
        DRIVER(cuCtxDestroy_v2) DRIVER(cuDevicePrimaryCtxReset) DRIVER(cuDevicePrimaryCtxReset_v2) return reset;
        default: return none;
    }
        // clang-format on
#undef RUNTIME
#undef DRIVER
}

// "cudaLaunchKernel" from "__cudaLaunchKernel_ptsz_v13000".
Function function_named(string_view name) {
    Function function{};
    while (name.starts_with('_')) name.remove_prefix(1);
    name = {name.data(), std::min({name.size(), name.find('_'), sizeof function.name - 1})};
    std::copy(name.begin(), name.end(), function.name);
    if (!name.starts_with("cu")) return function;
    name.remove_prefix(name.starts_with("cuda") ? 4 : 2);
    function.kind = kind_of(name);
    return function;
}

// The runtime's and the driver's functions of one effect begin with parameters that lie alike.
static_assert(offsetof(cudaMalloc_v3020_params, size) == offsetof(cuMemAlloc_v2_params, bytesize) &&
              offsetof(cudaMallocFromPoolAsync_v11020_params, size) == offsetof(cuMemAlloc_v2_params, bytesize) &&
              offsetof(cuMemAllocFromPoolAsync_params, bytesize) == offsetof(cuMemAlloc_v2_params, bytesize) &&
              offsetof(cudaMallocPitch_v3020_params, height) == offsetof(cuMemAllocPitch_v2_params, Height) &&
              sizeof(cuMemRelease_params) == sizeof(cudaFree_v3020_params));

template <class Value>
Value value_at(const void* place) {
    Value value;
    memcpy(&value, place, sizeof value);
    return value;
}

}  // namespace

size_t follow_functions() {
    constexpr CUpti_CallbackId max_gap = 64;
    size_t count = 0;
    for (const CUpti_CallbackDomain domain : {CUPTI_CB_DOMAIN_RUNTIME_API, CUPTI_CB_DOMAIN_DRIVER_API}) {
        for (CUpti_CallbackId id = 1, named = 0; id < max_ids && id - named < max_gap; id++) {
            const char* name = nullptr;
            if (cupti.cuptiGetCallbackName(domain, id, &name) != CUPTI_SUCCESS || name == nullptr) continue;
            named = id;
            const Function function = function_named(name);
            if (function.kind == CallKind::none) continue;
            functions[domain == CUPTI_CB_DOMAIN_DRIVER_API][id] = {function, effect_of(domain, id)};
            count += cupti.cuptiEnableCallback(1, cupti.subscriber, domain, id) == CUPTI_SUCCESS ? 1 : 0;
        }
    }
    return count;
}

const Followed* followed(CUpti_CallbackDomain domain, CUpti_CallbackId id) {
    if (id >= max_ids) return nullptr;
    const Followed& known = functions[domain == CUPTI_CB_DOMAIN_DRIVER_API][id];
    return known.function.kind != CallKind::none ? &known : nullptr;
}

void note_release(const CUpti_CallbackData& call) {
    if (call.functionParams != nullptr) recorder->release(value_at<uint64_t>(call.functionParams));
}

bool note_allocation(Effect effect, const CUpti_CallbackData& call) {
    const void* const given = call.functionParams;
    if (given == nullptr || call.functionReturnValue == nullptr || value_at<int>(call.functionReturnValue) != 0)
        return false;
    const auto* const result = value_at<const void*>(given);  // each has the address of the block first
    if (result == nullptr) return false;
    uint64_t bytes = value_at<cuMemAlloc_v2_params>(given).bytesize;
    uint32_t device = 0;
    if (effect == Effect::allocate_rows) {
        const auto rows = value_at<cudaMallocPitch_v3020_params>(given);
        bytes = rows.pitch != nullptr ? *rows.pitch * rows.height : 0;
    } else if (effect == Effect::allocate_box) {
        const auto box = value_at<cudaMalloc3D_v3020_params>(given);
        bytes = box.pitchedDevPtr->pitch * box.extent.height * box.extent.depth;
    }
    if (effect == Effect::create) {
        const CUmemAllocationProp* properties = value_at<cuMemCreate_params>(given).prop;
        if (properties == nullptr || properties->location.type != CU_MEM_LOCATION_TYPE_DEVICE) return false;
        device = properties->location.id;
    } else if (cupti.cuptiGetDeviceId(call.context, &device) != CUPTI_SUCCESS) {
        return false;
    }
    const bool outlives_context = effect == Effect::create || effect == Effect::allocate_in_pool;
    recorder->allocate(value_at<uint64_t>(result), bytes, device, outlives_context ? nullptr : call.context);
    return true;
}

}  // namespace parscope::cuda
