#include "record/runtime/generated_code.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "record/generated/jit_interface.hpp"
#include "record/generated/perf_map.hpp"
#include "record/runtime/guards.hpp"
#include "record/runtime/probe.hpp"
#include "record/runtime/process.hpp"
#include "record/runtime/shared.hpp"
#include "record/runtime/unwind/readable.hpp"
#include "record/runtime/unwind/registered.hpp"

namespace parscope::runtime {
namespace {

constexpr size_t max_searched_data = 512 << 10;
constexpr size_t max_copied_bytes = 64 << 20;
constexpr uint32_t max_map_records = 20'000;

struct Generated {
    std::atomic<size_t> copied_bytes{0};
    std::atomic<uint64_t> map_size{0};
    std::atomic<uint32_t> map_records{0};
    int32_t pid = 0;
    generated::MapEnd stale;
};
constinit Generated own_code;

// The variables that begin with a value and can be changed.
Range initialised_data_of(const dl_phdr_info& loaded) {
    Range data;
    uintptr_t constant_end = 0;
    for (const Elf64_Phdr& segment : std::span(loaded.dlpi_phdr, loaded.dlpi_phnum)) {
        const uintptr_t start = loaded.dlpi_addr + segment.p_vaddr;
        if (segment.p_type == PT_LOAD && (segment.p_flags & PF_W) != 0) data = {start, start + segment.p_filesz};
        if (segment.p_type == PT_GNU_RELRO) constant_end = start + segment.p_memsz;
    }
    return {(data.holds(constant_end) ? constant_end : data.low) & -sizeof(uintptr_t), data.high};
}

// 0 unless it is a file of the user's.
uint64_t perf_map_size() {
    struct stat file {};
    const bool is_there =
        syscall(SYS_newfstatat, AT_FDCWD, generated::MapPath(own_code.pid).text, &file, AT_SYMLINK_NOFOLLOW) == 0;
    return is_there && S_ISREG(file.st_mode) && file.st_uid == geteuid() ? file.st_size : 0;
}

// An earlier process with this id may have left a map, to which some runtimes append.
void note_stale_map() {
    const KeepErrno keep;
    new (&own_code) Generated{.pid = getpid()};
    const uint64_t size = perf_map_size();
    if (size == 0) return;
    const long file = syscall(SYS_openat, AT_FDCWD, generated::MapPath(own_code.pid).text,
                              O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
    if (file < 0) return;
    own_code.stale = generated::map_end(
        size, [file](char* to, uint64_t from, size_t bytes) { return syscall(SYS_pread64, file, to, bytes, from); });
    syscall(SYS_close, file);
}

PARSCOPE_PROBE(.begin_process = note_stale_map);

// The sections of one object share a copy. 0 if there is no room.
channel::Offset copy_of(RegisteredCode& first) {
    const uint64_t generation = uint64_t{shared.generation} << 32;
    if (const uint64_t known = first.copy; (known ^ generation) <= UINT32_MAX) return known;
    const size_t size = first.object.high - first.object.low;
    if (size > generated::max_object_size || (own_code.copied_bytes += size) > max_copied_bytes) return 0;
    const channel::Offset offset = take_buffer(size);
    if (offset == 0 || !copy_if_readable(shared.base + offset, first.object.low, size)) return 0;
    first.copy = generation | offset;
    return offset;
}

}  // namespace

// llvmlite, which compiles for Numba, mostly has an LLVM of its own whose symbols are hidden.
void look_for_compiler(const dl_phdr_info& loaded, const LinkedObject& object) {
    static constexpr SymbolName list_name(generated::list_symbol);
    static constexpr SymbolName llvmlite_name("LLVMPY_CreateMCJITCompiler");
    if (const auto list = reinterpret_cast<uintptr_t>(object.find(list_name).address)) {
        watch_for_registered_code({list, list + sizeof(generated::List)});
    } else if (object.is_program() || object.find(llvmlite_name)) {
        const Range data = initialised_data_of(loaded);
        if (data.high - data.low <= max_searched_data) watch_for_registered_code(data);
    }
}

void share_registered_code(channel::CodeAddress address) {
    const uint32_t number = channel::section_number(address);
    RegisteredCode* code = registered_code(number);
    if (code == nullptr || code->shared_in == shared.generation ||
        code->shared_in.exchange(shared.generation) == shared.generation)
        return;
    if (code->replaces) unloads++;  // return addresses that are remembered may mean other code now
    const channel::Offset copy = copy_of(*registered_code(code->first));
    if (copy == 0) return count_loss(schema::Loss::named_code);
    add_record(channel::ObjectRecord{.section = number,
                                     .object = copy,
                                     .object_size = static_cast<uint32_t>(code->object.high - code->object.low),
                                     .base = code->base});
}

void share_code_of(std::span<const channel::CodeAddress> frames, Ticks time) {
    uint64_t last_module = 0;
    bool has_unregistered = false;
    for (const channel::CodeAddress frame : frames) {
        const uint64_t module = frame >> channel::module_shift;
        has_unregistered |= module == 0;
        if (module != 0 && (module != last_module || module == channel::registered_module)) share_module_of(frame);
        last_module = module;
    }
    if (has_unregistered) note_perf_map(time);
}

void note_perf_map(Ticks time) {
    const KeepErrno keep;
    const uint64_t size = perf_map_size();
    if ((own_code.map_size.exchange(size) == size && own_code.map_records != 0) ||
        own_code.map_records > max_map_records)
        return;
    // The last record stands for the rest of the process's life.
    const bool is_last = own_code.map_records++ == max_map_records;
    add_record(channel::PerfMapRecord{.pid = own_code.pid,
                                      .time = time,
                                      .size = is_last ? UINT64_MAX : size,
                                      .stale_size = own_code.stale.size,
                                      .stale_hash = own_code.stale.hash});
}

}  // namespace parscope::runtime
