#include "runtime/unwind/modules.hpp"

#include <atomic>
#include <cstring>

#include "channel/hash.hpp"
#include "runtime/unwind/loader.hpp"
#include "runtime/unwind/placement.hpp"
#include "runtime/unwind/step.hpp"

namespace parscope::runtime {
namespace {

constexpr uint32_t table_size = 2 * most_modules;

// A page of these costs memory only once it is used.
constinit Module modules[most_modules] = {};
constinit char paths[most_modules * 128] = {};
constinit std::atomic<uint16_t> ids_by_hash[table_size];
constinit std::atomic<uint32_t> ids_taken{1};
constinit std::atomic<size_t> path_bytes_taken{0};

bool is_same_file(const Module& a, const Module& b) {
    if (a.build_id_size != b.build_id_size || strcmp(a.path, b.path) != 0) return false;
    if (a.build_id_size != 0) return memcmp(a.build_id, b.build_id, a.build_id_size) == 0;
    return a.file_size == b.file_size && a.modified_ns == b.modified_ns;
}

uint16_t add(const Module& described) {
    if (ids_taken >= most_modules) return 0;
    const size_t size = strlen(described.path) + 1;
    const size_t offset = path_bytes_taken.fetch_add(size);
    const uint32_t id = offset + size <= sizeof paths ? ids_taken++ : most_modules;
    if (id >= most_modules) return 0;
    Module& module = modules[id];
    module = described;
    module.id = id;
    module.path = static_cast<char*>(memcpy(paths + offset, described.path, size));
    return id;
}

}  // namespace

void prepare_modules() {
    prepare_loader(true);
    find_outermost_code();
}

// Of two threads that add one file at once, the loser leaves its id unused.
uint32_t identify_module(const Module& described) {
    uint16_t added = 0;
    for (uint64_t place = channel::mix_text(0, described.path);; place++) {
        std::atomic<uint16_t>& entry = ids_by_hash[place % table_size];
        uint16_t id = entry.load(std::memory_order_acquire);
        if (id == 0) {
            if (added == 0) added = add(described);
            if (added == 0 || entry.compare_exchange_strong(id, added)) return added;
        }
        if (is_same_file(modules[id], described)) return id;
    }
}

const Module* module_by_id(uint32_t id) {
    return id < most_modules && modules[id].path != nullptr ? &modules[id] : nullptr;
}

}  // namespace parscope::runtime
