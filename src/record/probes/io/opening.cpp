// Calls that make and close descriptors, and calls on paths.
#include <dirent.h>
#include <fcntl.h>

#include <cstdio>
#include <cstring>
#include <span>

#include "record/probes/io/counting.hpp"
#include "record/runtime/process.hpp"

namespace parscope::io {
namespace {

// These errors come only after the kernel has read the whole path, so it can be read here too.
bool has_read_path() {
    return errno == ENOENT || errno == EEXIST || errno == EACCES || errno == ENOTDIR || errno == ENOTEMPTY ||
           errno == EISDIR;
}

void count_on_path(const Function& function, const Arguments& arguments, const Done& done) {
    const char* path = function.path == Function::none ? nullptr : reinterpret_cast<char*>(arguments[function.path]);
    const int folder = function.folder == Function::none ? AT_FDCWD : as_int(arguments[function.folder]);
    if ((done.result < 0 && (path == nullptr || !has_read_path())) || !runtime::is_measured_process()) return;
    const File* file = path == nullptr || *path == '\0' ? file_of(folder) : file_at(folder, path, present_opener(true));
    if (file != nullptr && file->is_timed()) count(*file, done);
}

void count_opening(const Function& function, const Arguments& arguments, Ticks start, int descriptor, bool only_reads) {
    const Ticks end = std::max(runtime::ticks(), start);
    if (runtime::own_work != 0) return note_closed(descriptor, descriptor);
    if (descriptor < 0) return count_on_path(function, arguments, {Operation::open, start, end, -1});
    if (const File* file = note_opened(descriptor, present_opener(only_reads)))
        count(*file, {Operation::open, start, file->is_timed() ? end : start, 0, descriptor});
}

int descriptor_of(Word stream) {
    const runtime::KeepErrno keep;
    return stream == 0 ? -1 : fileno(reinterpret_cast<FILE*>(stream));
}

}  // namespace

Word behaviour::open(const Function& function, const Arguments& arguments) {
    const Ticks start = runtime::ticks();
    const Word result = call(function.id, arguments);
    count_opening(function, arguments, start, as_int(result),
                  function.flags != Function::none && (arguments[function.flags] & O_ACCMODE) == O_RDONLY);
    return result;
}

// `freopen` flushes the old file, and then closes it by a route that cannot be seen.
Word behaviour::open_stream(const Function& function, const Arguments& arguments) {
    const int replaced = function.target == Function::none ? -1 : descriptor_of(arguments[function.target]);
    const runtime::Thread* thread = runtime::current_thread;
    const Ticks counted = thread == nullptr ? Ticks(0) : thread->files.ticks;
    const Ticks start = runtime::ticks();
    const Word result = call(function.id, arguments);
    note_closed(replaced, replaced);
    const bool only_reads = result != 0 && function.flags != Function::none &&
                            strpbrk(reinterpret_cast<const char*>(arguments[function.flags]), "wa+") == nullptr;
    count_opening(function, arguments, start + (thread == nullptr ? Ticks(0) : thread->files.ticks - counted),
                  descriptor_of(result), only_reads);
    return result;
}

Word behaviour::close(const Function& function, const Arguments& arguments) {
    return measure_closing(as_int(arguments[0]), [&] { return static_cast<int64_t>(call(function.id, arguments)); });
}

Word behaviour::close_folder(const Function& function, const Arguments& arguments) {
    return measure_closing(arguments[0] == 0 ? -1 : dirfd(reinterpret_cast<DIR*>(arguments[0])),
                           [&] { return static_cast<int64_t>(call(function.id, arguments)); });
}

// One that stays open after all is found again when it is next used.
Word behaviour::close_many(const Function& function, const Arguments& arguments) {
    constexpr Word only_at_exec = 1U << 2;
    const auto bounded = [](Word word) { return static_cast<int>(std::min<uint32_t>(word, max_descriptors)); };
    if (function.flags == Function::none) {
        note_closed(std::max(as_int(arguments[0]), 0), max_descriptors);
    } else if ((arguments[function.flags] & only_at_exec) == 0) {
        note_closed(bounded(arguments[0]), bounded(arguments[function.target]));
    }
    return call(function.id, arguments);
}

Word behaviour::duplicate(const Function& function, const Arguments& arguments) {
    const Word result = call(function.id, arguments);
    if (as_int(result) >= 0) note_duplicate(as_int(arguments[0]), as_int(result));
    return result;
}

Word behaviour::make_other(const Function& function, const Arguments& arguments) {
    const Word result = call(function.id, arguments);
    const int one = as_int(result);
    if (one < 0) return result;
    for (const int made : function.target == Function::none
                              ? std::span(&one, 1)
                              : std::span(reinterpret_cast<const int*>(arguments[function.target]), 2))
        if (known_file(made) != nullptr) note_closed(made, made);
    return result;
}

Word behaviour::accept(const Function& function, const Arguments& arguments) {
    static constexpr runtime::Blocker accepting{"accept", runtime::Blocker::Kind::socket,
                                                runtime::Blocker::Blocks::often};
    return runtime::blocking_call(accepting, [&] { return make_other(function, arguments); });
}

Word behaviour::on_path(const Function& function, const Arguments& arguments) {
    const Ticks start = runtime::ticks();
    const Word result = call(function.id, arguments);
    const bool has_failed = function.id == Id::opendir_id ? result == 0 : as_int(result) < 0;
    if (runtime::own_work == 0)
        count_on_path(function, arguments,
                      {Operation::metadata, start, std::max(runtime::ticks(), start), has_failed ? -1 : 0});
    return result;
}

}  // namespace parscope::io
