// The tasks and markers of Intel's ITT. Each program or library has its own copy of ITT, which loads the tool that
// INTEL_LIBITTNOTIFY64 names. That variable is in no environment: only such a copy is told a value.
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <climits>

#include "record/probes/regions/foreign/foreign.hpp"
#include "record/probes/regions/itt_module/itt_layout.h"
#include "record/probes/regions/known.hpp"
#include "record/runtime/guards.hpp"
#include "record/runtime/probe.hpp"
#include "record/runtime/system_calls.hpp"
#include "record/runtime/unwind/modules.hpp"

namespace parscope::regions::itt {
namespace {

struct Id {
    uint64_t words[3];
};

// The beginnings of `__itt_domain` and `__itt_string_handle`, which a program may read.
struct Domain {
    int is_enabled;
    const char* name;
    void* rest[4];
};
struct Name {
    const char* text;
    void* rest[4];
};

constinit Known<Domain*, 4096> domains;
constinit Known<Name*, 65'536> names;

// A program may use what it gets without a test.
template <class Made, uint32_t capacity>
Made* made_for(Known<Made*, capacity>& known, const char* text, Made (*make)(const char*)) {
    static constinit Made spare{};
    const Entered tree;
    Made* found = nullptr;
    if (tree)
        known.with(hash_of(text_at(text)), [&](Made*& made) {
            if (made == nullptr && (made = runtime::make<Made>()) != nullptr) *made = make(lasting_copy(text_at(text)));
            found = made;
        });
    return found != nullptr ? found : &spare;
}

Domain* create_domain(const char* text) {
    return made_for<Domain>(domains, text, [](const char* copy) { return Domain{1, copy}; });
}

Name* create_name(const char* text) {
    return made_for<Name>(names, text, [](const char* copy) { return Name{copy}; });
}

Text text_of(const Name* name) { return name == nullptr ? Text() : text_at(name->text); }

// A domain that was made before the tool was loaded is ITT's own, so two may have one name.
uint64_t tag_of(const Domain* domain) { return domain == nullptr ? 0 : hash_of(as_kept(text_at(domain->name))); }

uint64_t range_of(const Domain* domain, const Id& id) {
    return fold(fold(fold(tag_of(domain), id.words[0]), id.words[1]), id.words[2]);
}

void begin_task(const Domain* domain, Id /*id*/, Id /*parent*/, const Name* name) {
    begin_foreign(Family::itt, tag_of(domain), text_of(name));
}
void end_task(const Domain* domain) { end_foreign(Family::itt, tag_of(domain)); }
void begin_overlapped(const Domain* domain, Id id, Id /*parent*/, const Name* name) {
    start_foreign_range(Family::itt, range_of(domain, id), text_of(name));
}
void end_overlapped(const Domain* domain, Id id) { end_foreign_range(Family::itt, range_of(domain, id)); }
void set_marker(const Domain* /*domain*/, Id /*id*/, const Name* name, int /*scope*/) { mark_foreign(text_of(name)); }

// Nothing about locks, threads or frames is among them, since runtimes work otherwise for a tool that wants those.
void offer_functions(const IttState& state) {
    for (IttFunction* each = state.functions; each->name != nullptr; each++) {
        const auto offer = [&](Text name, auto* function) {
            if (name == each->name) each->without_tool = reinterpret_cast<void*>(function);
        };
        offer("__itt_domain_create", create_domain);
        offer("__itt_string_handle_create", create_name);
        offer("__itt_task_begin", begin_task);
        offer("__itt_task_end", end_task);
        offer("__itt_task_begin_overlapped", begin_overlapped);
        offer("__itt_task_end_overlapped", end_overlapped);
        offer("__itt_marker", set_marker);
    }
}

// ITT holds its lock as it asks, which tells it from the rest of the program.
const IttState* state_asking_in(const dl_phdr_info& loaded) {
    constexpr uint64_t magic = 0x30daee0decababed;
    for (const Elf64_Phdr& segment : std::span(loaded.dlpi_phdr, loaded.dlpi_phnum)) {
        if (segment.p_type != PT_LOAD || (segment.p_flags & PF_W) == 0) continue;
        const uintptr_t begin = loaded.dlpi_addr + segment.p_vaddr;
        for (uintptr_t at = (begin + 7) / 8 * 8; at + sizeof(IttState) <= begin + segment.p_filesz; at += 8) {
            const auto* state = reinterpret_cast<const IttState*>(at);
            if (word_at<uint64_t>(reinterpret_cast<const char*>(at)) == magic && state->mutex.__data.__owner != 0)
                return state;
        }
    }
    return nullptr;
}

// OpenMP's, TBB's and MKL's have no tasks of the program's.
bool is_runtime(const runtime::LinkedObject& object) {
    return !object.is_program() && std::ranges::any_of(std::array{"__kmpc_fork_call", "TBB_runtime_interface_version",
                                                                  "scalable_malloc", "mkl_serv_malloc"},
                                                       [&](const char* name) { return bool{object.find(name)}; });
}

// Null if it is not there. ITT would then free names that the program still has.
const char* module_path() {
    static constinit std::atomic<const char*> known{nullptr};
    if (known != nullptr) return known;
    constexpr Text file = "libparscope_itt.so";
    const runtime::Module* own =
        runtime::module_by_id(runtime::locate_code(reinterpret_cast<uintptr_t>(module_path)) >> runtime::module_shift);
    auto* path = static_cast<char*>(runtime::allocate(PATH_MAX + file.size() + 4));
    if (own == nullptr || path == nullptr) return nullptr;
    const Text folder(own->path, Text(own->path).rfind('/') + 1);
    // The preloaded library may be known by its link in the platform's folder.
    for (const Text step : {"", "../"}) {
        *std::ranges::copy(file, std::ranges::copy(step, std::ranges::copy(folder, path).out).out).out = '\0';
        if (struct stat status{}; syscall(SYS_newfstatat, AT_FDCWD, path, &status, 0) == 0) return known = path;
    }
    return nullptr;
}

const char* answer(const char* name, const char* value, const void* asker) {
    if (value != nullptr || *name != 'I' || strcmp(name, "INTEL_LIBITTNOTIFY64") != 0 || !is_on(schema::Probe::itt) ||
        !Entered())
        return nullptr;
    const runtime::ReentrancyGuard guard;
    const IttState* state = nullptr;
    runtime::find_loaded([&](const dl_phdr_info& loaded) {
        const runtime::LinkedObject object(loaded);
        if (object.holds(asker) && !is_runtime(object)) state = state_asking_in(loaded);
        return object.holds(asker);
    });
    const char* const path = state != nullptr ? module_path() : nullptr;
    if (path != nullptr) offer_functions(*state);
    return path;
}

void unlock_after_fork() {
    domains.lock().unlock();
    names.lock().unlock();
}

}  // namespace

PARSCOPE_PROBE(.begin_process = unlock_after_fork, .answer_variable = answer);

}  // namespace parscope::regions::itt
