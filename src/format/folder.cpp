#include "format/folder.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <xxhash.h>

#include <algorithm>

#include "error/error.hpp"
#include "format/wire.hpp"

namespace parscope::format {
namespace {

Path tail_of(Path log) { return log.replace_extension(".tail"); }

template <class Message>
std::optional<Message> first_message(const FrameFile* file, FrameKind kind) {
    if (file == nullptr) return std::nullopt;
    const auto place = std::ranges::find(file->frames(), kind, &FramePlace::kind);
    const std::optional<std::string> content = place == file->frames().end() ? std::nullopt : file->content(*place);
    Message message;
    if (!content || !decode(*content, message)) return std::nullopt;
    return message;
}

void add_frames(NodeFrames& node, const std::shared_ptr<const FrameFile>& file) {
    for (const FramePlace& place : file->frames())
        if (place.kind != FrameKind::tail) node.frames.push_back({file, place});
    while (!node.frames.empty() && node.frames.back().place.kind != FrameKind::update) node.frames.pop_back();
}

uint64_t log_length(const NodeFrames& node) {
    if (node.in_log == 0) return file_header().size();
    const FramePlace& last = node.frames[node.in_log - 1].place;
    return last.offset + last.size;
}

}  // namespace

std::optional<JobFile> read_job(const Path& run) {
    const auto file = FrameFile::open(run / "job", true);
    const auto job = first_message<Job>(file.get(), FrameKind::job);
    if (file && !job) throw Error((run / "job").string() + " is damaged");
    if (!job) return std::nullopt;
    return JobFile{*job, first_message<JobEnd>(file.get(), FrameKind::job_end)};
}

bool write_job(const Path& run, const JobFile& content) {
    std::string bytes = file_header() + make_frame(FrameKind::job, encode(content.job));
    if (content.end) bytes += make_frame(FrameKind::job_end, encode(*content.end));
    return replace_file(run / "job", bytes);
}

bool end_job(const Path& run, const JobEnd& end) {
    const Descriptor file(open((run / "job").c_str(), O_WRONLY | O_CLOEXEC));
    return file && write_at(*file, make_frame(FrameKind::job_end, encode(end)), lseek(*file, 0, SEEK_END));
}

std::vector<Path> node_logs(const Path& run) {
    std::vector<Path> logs;
    std::error_code error;
    for (const auto& entry : std::filesystem::directory_iterator(run, error)) {
        // Hidden files are what a copy by way of macOS leaves.
        if (entry.path().extension() == ".log" && !entry.path().filename().string().starts_with('.'))
            logs.push_back(entry.path());
    }
    if (error) throw Error(fmt::format("cannot list {}: {}", run.string(), error.message()));
    std::ranges::sort(logs);
    return logs;
}

Path node_log(const Path& run, std::string_view node) {
    std::string name;
    for (const char letter : node) {
        const auto code = static_cast<unsigned char>(letter);
        const bool is_plain = isalnum(code) != 0 || letter == '-' || letter == '_' || (letter == '.' && !name.empty());
        name += is_plain ? std::string(1, letter) : fmt::format("%{:02x}", code);
    }
    constexpr size_t longest = 200;
    if (name.size() > longest)
        name = fmt::format("{}-{:016x}", name.substr(0, longest), XXH64(node.data(), node.size(), 0));
    return run / (name + ".log");
}

NodeFrames read_node_frames(const Path& log) {
    // The tail first: if the log grows meanwhile, it holds all that the tail did.
    const auto tail = FrameFile::open(tail_of(log), true);
    const auto file = FrameFile::open(log, false);
    NodeFrames node;
    if (!file) return node;
    add_frames(node, file);
    node.in_log = node.frames.size();
    node.ends_in_damage = file->ends_in_damage();
    const auto start = first_message<Tail>(tail.get(), FrameKind::tail);
    if (start && start->follows == log_length(node)) add_frames(node, tail);
    return node;
}

NodeWriter::NodeWriter(Path log) : path_(std::move(log)) {
    const NodeFrames earlier = read_node_frames(path_);
    file_ = Descriptor(open(path_.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0666));
    length_ = log_length(earlier);
    if (!file_ || !write_at(*file_, file_header(), 0) || ftruncate(*file_, static_cast<off_t>(length_)) != 0)
        throw system_error("cannot write " + path_.string());
    for (size_t i = earlier.in_log; i < earlier.frames.size(); i++)
        unwritten_ += earlier.frames[i].file->stored(earlier.frames[i].place);
}

bool NodeWriter::store(std::string_view tail) {
    if (!unwritten_.empty()) {
        if (!write_at(*file_, unwritten_, length_)) return false;
        length_ += unwritten_.size();
        unwritten_.clear();
        // NFS shows other machines what was written when a descriptor is closed.
        const Descriptor closed(dup(*file_));
    }
    // The folder may have been removed, and made again for another job.
    struct stat own {};
    struct stat named {};
    if (fstat(*file_, &own) != 0 || stat(path_.c_str(), &named) != 0 || own.st_ino != named.st_ino) return false;
    if (tail.empty()) return unlink(tail_of(path_).c_str()) == 0 || errno == ENOENT;
    return replace_file(tail_of(path_), (file_header() + make_frame(FrameKind::tail, encode(Tail{length_}))) += tail);
}

Path stacks_request(const Path& run) { return run / "stacks.request"; }
Path stacks_answer(const Path& log) { return Path(log).replace_extension(".stacks"); }

std::optional<Stacks> read_stacks(const Path& path) {
    return first_message<Stacks>(FrameFile::open(path, true).get(), FrameKind::stacks);
}

bool write_stacks(const Path& path, const Stacks& stacks) {
    return replace_file(path, file_header() + make_frame(FrameKind::stacks, encode(stacks)));
}

}  // namespace parscope::format
