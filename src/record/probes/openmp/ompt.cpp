// LLVM's and Intel's runtimes, which report to a tool through OMPT. The numbers are those of the OpenMP standard.
#include <strings.h>
#include <sys/auxv.h>

#include <cstdlib>

#include "record/probes/openmp/team.hpp"
#include "record/runtime/guards.hpp"
#include "record/runtime/left_off.hpp"
#include "record/runtime/linked_object.hpp"
#include "record/runtime/next.hpp"
#include "record/runtime/probe.hpp"
#include "record/runtime/process.hpp"
#include "record/runtime/shared.hpp"
#include "record/runtime/unwind/placement.hpp"

namespace parscope::openmp {

// The tool's word in a region, where it is the region's code, or in a task, where it says whether that waits.
using Data = uint64_t;
using Lookup = void* (*)(const char* name);

struct Tool {
    int (*initialize)(Lookup lookup, int device, Data* data);
    void (*finalize)(Data* data);
    Data data;
};

namespace {

constexpr int scope_begin = 1;
constexpr int explicit_task = 4;

constinit runtime::Range runtime_code;  // unless it is linked into the program

void on_parallel_begin(Data* /*task*/, const void* /*frame*/, Data* region, unsigned /*asked*/, int flags,
                       const void* return_address) {
    constexpr int league = 0x40000000;
    // The runtime's own regions, as under `teams`, have no address.
    *region = (flags & league) != 0 || return_address == nullptr ? 0 : reinterpret_cast<Data>(return_address) - 1;
    if (runtime_code.holds(*region)) *region = code_within_present_region();  // or none, as for its hidden helpers
    if (*region != 0) open_region();
}

void on_parallel_end(Data* region, Data* /*task*/, int /*flags*/, const void* /*return_address*/) {
    if (*region != 0) close_region();
}

// The other threads hear of the last barrier's end, and then of this, only when they are next needed.
void on_implicit_task(int scope, Data* region, Data* /*task*/, unsigned threads, unsigned /*index*/, int flags) {
    constexpr int initial_task = 1;
    if ((flags & initial_task) != 0) return;
    if (scope != scope_begin) {
        set_busy(false);
    } else if (region != nullptr && *region != 0) {
        join_team(*region, threads);
    }
}

void on_wait(int /*kind*/, int scope, Data* /*region*/, Data* task, const void* /*return_address*/) {
    if (task != nullptr) *task = scope == scope_begin ? 1 : 0;
    set_busy(scope != scope_begin);
}

void on_task_create(Data* /*parent*/, const void* /*frame*/, Data* /*task*/, int flags, int /*has_dependences*/,
                    const void* /*return_address*/) {
    if ((flags & explicit_task) != 0) count_task();
}

void on_task_schedule(Data* /*earlier*/, int /*status*/, Data* next) {
    if (next != nullptr) set_busy(*next == 0);
}

bool is_section(int kind) {
    constexpr int critical = 5;
    constexpr int ordered = 7;
    return kind == critical || kind == ordered;
}

void on_mutex_acquire(int kind, unsigned /*hint*/, unsigned /*way*/, uint64_t /*id*/, const void* /*return_address*/) {
    if (is_section(kind)) wait_for_lock();
}

void on_mutex_acquired(int kind, uint64_t /*id*/, const void* /*return_address*/) {
    if (is_section(kind)) set_busy(true);
}

int initialize(Lookup lookup, int /*device*/, Data* /*data*/) {
    const auto set_callback = reinterpret_cast<int (*)(int, void*)>(lookup("ompt_set_callback"));
    if (set_callback == nullptr) return 0;
    const runtime::Range holder = runtime::placement_of(reinterpret_cast<uintptr_t>(lookup)).mapped;
    if (!holder.holds(getauxval(AT_ENTRY))) runtime_code = holder;
    const auto set = [&](int event, auto* callback) { set_callback(event, reinterpret_cast<void*>(callback)); };
    set(3, on_parallel_begin);
    set(4, on_parallel_end);
    set(5, on_task_create);
    set(6, on_task_schedule);
    set(7, on_implicit_task);
    set(16, on_wait);
    set(26, on_mutex_acquire);
    set(27, on_mutex_acquired);
    return 1;
}

constinit Tool tool{initialize, [](Data*) {}, 0};
constinit bool was_asked = false;
constinit bool may_not_be_asked = false;

// The runtime would go on to the libraries that the user has named, and to the one that serves ThreadSanitizer.
bool is_another_tool_due() {
    const char* const libraries = getenv("OMP_TOOL_LIBRARIES");
    return (libraries != nullptr && *libraries != '\0') || dlsym(RTLD_DEFAULT, "__tsan_init") != nullptr;
}

// The runtime asks nobody if tools are turned off, and a tool within the program comes before this one.
[[gnu::constructor]] void look_for_obstacles() {
    bool has_tool = false;
    bool has_runtime = false;
    runtime::find_loaded([&](const dl_phdr_info& loaded) {
        const runtime::LinkedObject object(loaded);
        has_tool |= object.find("ompt_start_tool") && object.is_program();
        has_runtime |= bool{object.find("__kmpc_fork_call")};
        return false;
    });
    const char* const setting = getenv("OMP_TOOL");
    may_not_be_asked = has_runtime && (has_tool || (setting != nullptr && strcasecmp(setting, "enabled") != 0));
}

PARSCOPE_PROBE(.end_process = [] {
    if (may_not_be_asked && !was_asked && !runtime::is_left_off(schema::Probe::openmp))
        runtime::count_loss(schema::Loss::openmp_not_measured);
});

}  // namespace

// A runtime takes one tool, so the user's own has the first claim.
PARSCOPE_EXPORT Tool* ompt_start_tool(unsigned version, const char* runtime_version) {
    was_asked = true;
    const auto next = runtime::find_next<&ompt_start_tool>("ompt_start_tool");
    Tool* const other = next == nullptr ? nullptr : next(version, runtime_version);
    const runtime::ReentrancyGuard guard;
    const bool gives_way = other != nullptr || is_another_tool_due();
    dlerror();
    if (!runtime::begin_process() || runtime::is_left_off(schema::Probe::openmp)) return other;
    if (gives_way) runtime::count_loss(schema::Loss::openmp_not_measured);
    return gives_way ? other : &tool;
}

}  // namespace parscope::openmp
