#include "report/export/destination.hpp"

#include <fcntl.h>
#include <fmt/core.h>

#include <random>

#include "error/descriptor.hpp"
#include "error/error.hpp"
#include "import/builder/draft.hpp"

namespace parscope::exporting {
namespace {

using std::filesystem::path;

void write_whole(int file, std::string_view bytes, const path& name) {
    if (!write_all(file, bytes))
        throw system_error(name == "-" ? "cannot write the output" : "cannot write " + name.string());
}

bool names_standard_output(const path& name) { return name == "-" || name == "/dev/stdout"; }

Descriptor open_stream(const path& name) {
    Descriptor stream(names_standard_output(name) ? dup(STDOUT_FILENO) : open(name.c_str(), O_WRONLY | O_NOCTTY));
    if (!stream) throw system_error("cannot write to " + name.string());
    return stream;
}

path unused_name_in(const path& folder) { return folder / fmt::format("parscope-{:08x}", std::random_device()()); }

}  // namespace

Destination::Destination(const std::string& name, Content content, bool replaces, const path& run) : path_(name) {
    std::error_code error;
    is_stream_ = names_standard_output(path_) || is_fifo(path_, error) || is_character_file(path_, error);
    if (is_stream_ && content == Content::folder) throw Error("this format is a folder, and cannot go to a stream");
    if (names_standard_output(path_) && content == Content::binary && isatty(STDOUT_FILENO) != 0)
        throw Error("this format is not text, and standard output is a terminal", "Name a file with -o.");
    if (is_stream_) return;
    if (!path_.has_filename() && content != Content::folder)
        throw Error(fmt::format("{} names a folder, and this format is a file", name));
    if (!exists(symlink_status(path_, error))) return;
    if (content == Content::folder || !is_regular_file(path_, error))
        throw Error(fmt::format("{} already exists", name), "Name another with -o, or remove this one.");
    if (!replaces) throw Error(fmt::format("{} already exists", name), "Name another with -o, or add --force.");
    path_ = canonical(path_);
    if (equivalent(path_.parent_path(), run) && (path_.filename() == "job" || path_.extension() == ".log"))
        throw Error(fmt::format("{} is part of the run, and parscope never overwrites a run", name));
    replaces_ = true;
}

void Destination::put(const std::string& bytes) const {
    if (is_stream_) return write_whole(*open_stream(path_), bytes, path_);
    make([&](const path& draft) {
        const Descriptor file(open(draft.c_str(), O_WRONLY | O_CREAT | O_EXCL, 0666));
        if (!file) throw system_error("cannot write " + path_.string());
        write_whole(*file, bytes, path_);
        // A network's file system may tell of a full disk only now.
        if (fsync(*file) != 0 && errno != EINVAL) throw system_error("cannot write " + path_.string());
    });
}

void Destination::make(const std::function<void(const path&)>& write) const {
    Descriptor made;
    {
        importing::Draft draft(is_stream_  ? unused_name_in(std::filesystem::temp_directory_path())
                               : replaces_ ? unused_name_in(path_.parent_path())
                                           : path_);
        write(draft.path());
        if (!is_stream_ && !replaces_) return draft.publish();
        if (replaces_) {
            permissions(draft.path(), status(path_).permissions());
            if (rename(draft.path().c_str(), path_.c_str()) != 0)
                throw system_error("cannot replace " + path_.string());
            return;
        }
        // The draft goes first, since a reader that leaves early ends this process.
        made = Descriptor(open(draft.path().c_str(), O_RDONLY));
    }
    const Descriptor stream = open_stream(path_);
    std::string part(size_t{1} << 20, '\0');
    for (ssize_t size = 0; (size = read(*made, part.data(), part.size())) != 0;) {
        if (size < 0) throw system_error("cannot read the export's temporary file");
        write_whole(*stream, {part.data(), static_cast<size_t>(size)}, path_);
    }
}

}  // namespace parscope::exporting
