// `dladdr` and `backtrace_symbols` name an address by its library's symbols, some of which now lead to wrappers
// (symbol_patching.hpp). These give the answers that they would have given.
#include <execinfo.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "record/runtime/linked_object.hpp"
#include "record/runtime/next.hpp"
#include "record/runtime/system_calls.hpp"
#include "record/runtime/wrappers.hpp"

namespace parscope::runtime {
namespace {

// A function whose symbol leads to a wrapper.
struct Wrapped {
    const void* address = nullptr;  // that was asked about, or for a wrapper its function
    const char* name = nullptr;     // null if the address lies in no such function
    const Elf64_Sym* symbol = nullptr;
    void* start = nullptr;  // the wrapper, if that was asked about
};

Wrapped wrapped_at(const void* address) {
    Wrapped found{address};
    // A sanitizer asks as it starts, before its own `dl_iterate_phdr` works.
    if (!has_wrappers()) return found;
    find_loaded([&](const dl_phdr_info& loaded) {
        found.address = unwrapped(const_cast<void*>(address));
        const LinkedObject object(loaded);
        if (!object.holds(found.address)) return false;
        // Of several names for one function, glibc gives the first.
        bool is_wrapped = false;
        object.for_each_symbol([&](const char* name, const Elf64_Sym& symbol) {
            const Definition function = object.definition_of(symbol);
            const size_t offset = static_cast<const char*>(found.address) - static_cast<const char*>(function.address);
            if (!function.is_plain || offset >= std::max<size_t>(symbol.st_size, 1)) return;
            is_wrapped |= function.bound != function.address;
            if (found.name == nullptr)
                found = {found.address, name, &symbol,
                         found.address == address ? function.address : const_cast<void*>(address)};
        });
        if (!is_wrapped) found.name = nullptr;
        return true;
    });
    return found;
}

int describe(const Wrapped& wrapped, Dl_info& info, void** extra, int flags) {
    if (flags == 0 ? PARSCOPE_NEXT(dladdr)(wrapped.address, &info) == 0
                   : PARSCOPE_NEXT(dladdr1)(wrapped.address, &info, extra, flags) == 0)
        return 0;
    if (wrapped.name == nullptr) return 1;
    info.dli_sname = wrapped.name;
    info.dli_saddr = wrapped.start;
    if (flags == RTLD_DL_SYMENT) *extra = const_cast<Elf64_Sym*>(wrapped.symbol);
    return 1;
}

// As `snprintf`, with a frame in glibc's form. 0 for one in no wrapped function.
size_t format_frame(char* text, size_t room, void* frame, const char* gap) {
    const Wrapped wrapped = wrapped_at(frame);
    Dl_info info{};
    if (wrapped.name == nullptr || describe(wrapped, info, nullptr, 0) == 0) return 0;
    return snprintf(text, room, "%s(%s+0x%tx)%s[%p]", info.dli_fname, info.dli_sname,
                    static_cast<char*>(frame) - static_cast<char*>(info.dli_saddr), gap, frame);
}

// Crash handlers call these.
[[gnu::constructor]] void find_next_definitions() {
    PARSCOPE_NEXT(dladdr);
    PARSCOPE_NEXT(backtrace_symbols);
    PARSCOPE_NEXT(backtrace_symbols_fd);
}

}  // namespace
}  // namespace parscope::runtime

using parscope::runtime::describe;
using parscope::runtime::format_frame;
using parscope::runtime::wrapped_at;

PARSCOPE_EXPORT int dladdr1(const void* __address, Dl_info* __info, void** __extra_info, int __flags) noexcept {
    return describe(wrapped_at(__address), *__info, __extra_info, __flags);
}

PARSCOPE_EXPORT int dladdr(const void* __address, Dl_info* __info) noexcept {
    return describe(wrapped_at(__address), *__info, nullptr, 0);
}

PARSCOPE_EXPORT void backtrace_symbols_fd(void* const* __array, int __size, int __fd) noexcept {
    for (int i = 0; i < __size; i++) {
        char line[512];
        const size_t size = format_frame(line, sizeof line, __array[i], "");
        if (size == 0 || size >= sizeof line) {
            PARSCOPE_NEXT(backtrace_symbols_fd)(__array + i, 1, __fd);
        } else {
            line[size] = '\n';
            parscope::runtime::direct_system_call(SYS_write, __fd, line, size + 1);
        }
    }
}

// The pointers and their texts are one block, which the program frees.
PARSCOPE_EXPORT char** backtrace_symbols(void* const* __array, int __size) noexcept {
    char** const plain = PARSCOPE_NEXT(backtrace_symbols)(__array, __size);
    size_t room = 0;
    bool has_wrapped = false;
    for (int i = 0; plain != nullptr && i < __size; i++) {
        const size_t size = format_frame(nullptr, 0, __array[i], " ");
        has_wrapped |= size != 0;
        room += sizeof(char*) + std::max(size, strlen(plain[i])) + 1;
    }
    auto** const lines = static_cast<char**>(has_wrapped ? malloc(room) : nullptr);
    if (lines == nullptr) return plain;
    char* text = reinterpret_cast<char*>(lines + __size);
    for (int i = 0; i < __size; i++) {
        const size_t left = reinterpret_cast<char*>(lines) + room - text;
        if (format_frame(text, left, __array[i], " ") == 0) snprintf(text, left, "%s", plain[i]);
        lines[i] = text;
        text += strlen(text) + 1;
    }
    free(plain);
    return lines;
}
