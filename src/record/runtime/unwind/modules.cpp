#include "record/runtime/unwind/modules.hpp"

#include <atomic>
#include <cstring>

#include "record/channel/hash.hpp"
#include "record/channel/layout.hpp"
#include "record/runtime/lazy_array.hpp"
#include "record/runtime/unwind/loader.hpp"
#include "record/runtime/unwind/placement.hpp"
#include "record/runtime/unwind/step.hpp"

namespace parscope::runtime {
namespace {

constexpr uint32_t table_size = 2 * max_modules;

constexpr size_t usual_modules = 128;
constexpr size_t usual_path_bytes = usual_modules * 128;

constinit LazyArray<Module, usual_modules, max_modules> modules;
constinit LazyArray<char, usual_path_bytes, max_modules * 128> paths;
constinit std::atomic<uint16_t> ids_by_hash[table_size];
constinit std::atomic<uint32_t> ids_taken{1};
constinit std::atomic<size_t> path_bytes_taken{0};

bool is_same_file(const Module& a, const Module& b) {
    if (a.build_id_size != b.build_id_size || strcmp(a.path, b.path) != 0) return false;
    if (a.build_id_size != 0) return memcmp(a.build_id, b.build_id, a.build_id_size) == 0;
    return a.file_size == b.file_size && a.modified_ns == b.modified_ns;
}

const char* copy_of_path(const char* path) {
    const size_t size = strlen(path) + 1;
    size_t offset = path_bytes_taken.fetch_add(size);
    // It must lie in one part of the array.
    if (offset < usual_path_bytes && offset + size > usual_path_bytes) offset = path_bytes_taken.fetch_add(size);
    return paths.make(offset + size - 1) == nullptr ? nullptr : static_cast<char*>(memcpy(&paths[offset], path, size));
}

uint16_t add(const Module& described) {
    static_assert(channel::registered_module == max_modules - 1);
    const char* path = ids_taken < channel::registered_module ? copy_of_path(described.path) : nullptr;
    const uint32_t id = path != nullptr ? ids_taken++ : max_modules;
    Module* module = id < channel::registered_module ? modules.make(id) : nullptr;
    if (module == nullptr) return 0;
    *module = described;
    module->id = id;
    module->path = path;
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
    const Module* module = modules.find(id);
    return module != nullptr && module->path != nullptr ? module : nullptr;
}

std::string_view file_name_of_module(uint32_t id) {
    const Module* module = module_by_id(id);
    std::string_view file = module != nullptr ? module->path : "";
    file.remove_prefix(file.rfind('/') + 1);
    return file;
}

}  // namespace parscope::runtime
