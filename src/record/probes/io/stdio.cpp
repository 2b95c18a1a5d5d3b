#include "record/probes/io/stdio.hpp"

#include <dlfcn.h>
#include <link.h>
#include <sys/mman.h>
#include <unistd.h>

#include <span>
#include <utility>

#include "record/probes/io/counting.hpp"
#include "record/runtime/exec_hooks.hpp"
#include "record/runtime/linked_object.hpp"
#include "record/runtime/own_stack.hpp"

namespace parscope::io {
namespace {

// The part of glibc's `struct _IO_jump_t` that makes system calls. Its place has been part of the ABI since glibc 2.1.
struct SystemCalls {
    static constexpr size_t place = 14;

    ssize_t (*read)(FILE*, void*, ssize_t);
    ssize_t (*write)(FILE*, const void*, ssize_t);
    int64_t (*seek)(FILE*, int64_t, int);
    int (*close)(FILE*);
};

constinit SystemCalls real{};
constinit decltype(SystemCalls::close) real_close_pipe = nullptr;

ssize_t read_stream(FILE* stream, void* buffer, ssize_t size) {
    return measure_transfer(stream->_fileno, Operation::read, [&] { return real.read(stream, buffer, size); });
}

// It returns how much it wrote before an error, and never less than 0.
ssize_t write_stream(FILE* stream, const void* buffer, ssize_t size) {
    ssize_t written = 0;
    measure_transfer(stream->_fileno, Operation::write, [&] {
        written = real.write(stream, buffer, size);
        return written == 0 && size > 0 ? -1 : written;
    });
    return written;
}

int64_t seek_stream(FILE* stream, int64_t offset, int whence) {
    int64_t position = 0;
    measure(stream->_fileno, Operation::seek,
            [&] { return (position = real.seek(stream, offset, whence)) < 0 ? -1 : 0; });
    return position;
}

int close_stream(FILE* stream) {
    return static_cast<int>(measure_closing(stream->_fileno, [&] { return real.close(stream); }));
}

int close_pipe(FILE* stream) {
    static constexpr runtime::Blocker closing{"pclose", runtime::Blocker::Kind::child, runtime::Blocker::Blocks::often};
    const auto close = [&] { return runtime::blocking_call(closing, [&] { return real_close_pipe(stream); }); };
    return static_cast<int>(measure_closing(stream->_fileno, close));
}

enum class Access { unknown, writable, read_only };

// Data is writable, but for the whole pages that the loader has protected after relocating. Some builds of glibc 2.28
// to 2.31 leave the tables outside those.
Access access_to(uintptr_t page, uintptr_t page_size) {
    Access access = Access::unknown;
    runtime::find_loaded([&](const dl_phdr_info& loaded) {
        for (const auto& segment : std::span(loaded.dlpi_phdr, loaded.dlpi_phnum)) {
            const uintptr_t begin = loaded.dlpi_addr + segment.p_vaddr;
            const uintptr_t end = begin + segment.p_memsz;
            if (page + page_size <= begin || page >= end) continue;
            if (segment.p_type == PT_GNU_RELRO && page + page_size <= end) access = Access::read_only;
            if (segment.p_type == PT_LOAD && (segment.p_flags & PF_W) != 0 && access == Access::unknown)
                access = Access::writable;
        }
        return access != Access::unknown;
    });
    return access;
}

// Keeps a page writable until it comes to another, since `mprotect` is slow and the pointers mostly lie in one.
class Overwriter {
public:
    Overwriter() = default;
    Overwriter(const Overwriter&) = delete;
    Overwriter& operator=(const Overwriter&) = delete;
    ~Overwriter() { protect(PROT_READ); }

    template <class Function>
    bool set(Function*& pointer, Function* value) {
        if (const uintptr_t page = reinterpret_cast<uintptr_t>(&pointer) & -page_size_; page != page_) {
            protect(PROT_READ);
            page_ = page;
            access_ = access_to(page, page_size_);
            if (!protect(PROT_READ | PROT_WRITE)) access_ = Access::unknown;
        }
        if (access_ != Access::unknown) std::atomic_ref(pointer).store(value);
        return access_ != Access::unknown;
    }

private:
    bool protect(int protection) const {
        return access_ != Access::read_only || mprotect(reinterpret_cast<void*>(page_), page_size_, protection) == 0;
    }

    uintptr_t page_size_ = getpagesize();
    uintptr_t page_ = 0;
    Access access_ = Access::unknown;
};

SystemCalls* calls_in(void* table) {
    return table == nullptr ? nullptr : reinterpret_cast<SystemCalls*>(static_cast<void**>(table) + SystemCalls::place);
}

// Only a table that holds what is expected, in a place that is known, is changed.
bool replace(Overwriter& tables, SystemCalls* calls, int (*close)(FILE*)) {
    if (calls == nullptr || calls->read != real.read || calls->write != real.write || calls->seek != real.seek)
        return false;
    return tables.set(calls->close, close) && tables.set(calls->seek, seek_stream) &&
           tables.set(calls->write, write_stream) && tables.set(calls->read, read_stream);
}

template <class Pointer>
void find(Pointer& pointer, const char* name) {
    pointer = reinterpret_cast<Pointer>(dlsym(RTLD_NEXT, name));
}

// The streams of `popen` have a table of their own, which only such a stream leads to. The pointer to it follows the
// stream.
void measure_pipe_streams(FILE* stream) {
    static constinit std::atomic<bool> is_tried{false};
    if (!is_measuring || real.close == nullptr || is_tried.exchange(true)) return;
    const runtime::ReentrancyGuard guard;
    SystemCalls* calls = calls_in(*reinterpret_cast<void**>(stream + 1));
    real_close_pipe = calls->close;
    if (calls->close != close_stream)
        runtime::on_own_stack([&] {
            Overwriter tables;
            replace(tables, calls, close_pipe);
        });
}

PARSCOPE_EXEC_HOOKS(.after_popen = measure_pipe_streams);

}  // namespace

void measure_streams() {
    static constinit bool is_tried = false;
    static constinit bool is_done = false;
    if (!std::exchange(is_tried, true)) {
        find(real.read, "_IO_file_read");
        find(real.write, "_IO_file_write");
        find(real.seek, "_IO_file_seek");
        find(real.close, "_IO_file_close");
        Overwriter tables;
        is_done = real.close != nullptr &&
                  replace(tables, calls_in(dlsym(RTLD_NEXT, "_IO_file_jumps")), close_stream) &&
                  replace(tables, calls_in(dlsym(RTLD_NEXT, "_IO_wfile_jumps")), close_stream);
        if (!is_done) dlerror();
    }
    if (!is_done) runtime::count_loss(schema::Loss::stdio_not_seen);
}

}  // namespace parscope::io
