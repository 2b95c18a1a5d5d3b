#include "record/probes/mpi/static_data.hpp"

#include <algorithm>
#include <cstring>
#include <span>

#include "record/runtime/proxy.hpp"
#include "record/runtime/range_tree.hpp"
#include "record/runtime/spin_lock.hpp"
#include "record/runtime/task_file.hpp"
#include "record/runtime/unwind/modules.hpp"

namespace parscope::mpi {
namespace {

using channel::CodeAddress;

constexpr uint32_t max_single = 256;
constexpr uint32_t max_bounded = 2048;
constexpr uint64_t address_mask = (uint64_t{1} << channel::module_shift) - 1;

struct Statics {
    runtime::SpinLock lock;
    runtime::RangeTree<StaticData> single;
    runtime::RangeTree<StaticData> bounded;
    uint32_t count = 0;
};
constinit Statics statics;

// Where the file is gone or rebuilt, all the module's data is one without a name.
StaticData read_bounds(CodeAddress address) {
    const std::optional<channel::LinkedFile> file = runtime::file_of(address);
    channel::VariableBounds bounds;
    const bool is_found =
        file && runtime::call_proxy(channel::ProxyTask::bound_variable, runtime::own_thread_id(),
                                    runtime::bytes_of(*file), static_cast<int64_t>(address & address_mask),
                                    {reinterpret_cast<char*>(&bounds), sizeof bounds}) == 0;
    if (!is_found) bounds = {};
    const CodeAddress first = address & ~address_mask;
    return {first | bounds.begin, first | std::min(bounds.end, address_mask), is_found ? address : 0};
}

}  // namespace

StaticData static_data_at(CodeAddress address) {
    const runtime::Locked locked(statics.lock);
    for (const auto* tree : {&statics.bounded, &statics.single})
        if (const StaticData* known = tree->around(address).before; known != nullptr && address < known->end)
            return *known;
    if (statics.count >= max_single + max_bounded) return {address, address + 1, 0};
    const bool is_single = statics.count++ < max_single;
    const StaticData data = is_single ? StaticData{address, address + 1, address} : read_bounds(address);
    (is_single ? statics.single : statics.bounded).insert(data);
    return data;
}

}  // namespace parscope::mpi
