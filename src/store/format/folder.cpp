#include "store/format/folder.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <xxhash.h>

#include <algorithm>
#include <charconv>

#include "error/error.hpp"
#include "error/replace.hpp"
#include "store/format/rights.hpp"
#include "store/format/secrets.hpp"
#include "store/format/wire.hpp"

namespace parscope::format {
namespace {

constexpr std::string_view error_extension = ".error-";
constexpr std::string_view news_request = "news.request";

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

std::string end_frame(const Path& run, JobEnd end) {
    end.logs.clear();
    for (const Path& log : node_logs(run)) {
        std::error_code error;
        if (const uint64_t size = file_size(log, error); !error) end.logs.push_back({log.filename(), size});
    }
    return make_frame(FrameKind::job_end, encode(end));
}

// Null, with `is_damaged` set, if it does not begin as a file of this version does.
std::shared_ptr<const FrameFile> open_node_file(const Path& path, bool may_be_replaced, bool& is_damaged) {
    try {
        return FrameFile::open(path, may_be_replaced);
    } catch (const Error&) {
        if (access(path.c_str(), R_OK) != 0) throw;
        is_damaged = true;
        return nullptr;
    }
}

// On the way in, and on the way out too, since earlier versions stored it as it was.
Job without_secrets(Job job) {
    job.command = masked_command(job.command);
    for (std::string& link : job.links) link = masked_link(link);
    return job;
}

std::string tail_file(uint64_t follows, std::string_view frames) {
    return (file_header() + make_frame(FrameKind::tail, encode(Tail{follows}))) += frames;
}

}  // namespace

std::optional<JobFile> read_job(const Path& run) {
    const auto file = FrameFile::open(run / "job", true);
    const auto job = first_message<Job>(file.get(), FrameKind::job);
    if (file && !job) throw Error((run / "job").string() + " is damaged");
    if (!job) return std::nullopt;
    return JobFile{without_secrets(*job), first_message<JobEnd>(file.get(), FrameKind::job_end)};
}

bool write_job(const Path& run, const JobFile& content) {
    std::string bytes = file_header() + make_frame(FrameKind::job, encode(without_secrets(content.job)));
    if (content.end) bytes += end_frame(run, *content.end);
    return replace_file(run / "job", bytes);
}

bool end_job(const Path& run, const JobEnd& end) {
    const Descriptor file(open((run / "job").c_str(), O_WRONLY | O_CLOEXEC));
    return file && pwrite_all(*file, end_frame(run, end), lseek(*file, 0, SEEK_END));
}

uint64_t shortened_logs(const Path& run, const JobEnd& end) {
    return std::ranges::count_if(end.logs, [&](const LogSize& log) {
        // NFS looks at a file's size again when it is opened.
        const Descriptor file(open((run / Path(log.file).filename()).c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
        return !file || static_cast<uint64_t>(lseek(*file, 0, SEEK_END)) < log.bytes;
    });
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
    NodeFrames node;
    // The tail first: if the log grows meanwhile, it holds all that the tail did.
    const auto tail = open_node_file(tail_of(log), true, node.ends_in_damage);
    const auto file = FrameFile::open(log, false);
    if (!file) return node;
    add_frames(node, file);
    node.in_log = node.frames.size();
    node.ends_in_damage |= file->ends_in_damage();
    const auto start = first_message<Tail>(tail.get(), FrameKind::tail);
    if (!start) return node;
    const bool continues = start->follows == log_length(node);
    if (continues) add_frames(node, tail);
    node.has_tail = continues ? node.frames.size() > node.in_log : start->follows < log_length(node);
    return node;
}

bool for_each_update(const NodeFrames& node,
                     const std::function<void(const Update&, std::span<const StoredFrame>)>& visit) {
    Chain chain;
    size_t first_owned = 0;
    for (size_t i = 0; i < node.frames.size(); chain.add(node.frames[i++].place)) {
        const StoredFrame& frame = node.frames[i];
        if (frame.place.kind != FrameKind::update) continue;
        const std::optional<std::string> content = frame.file->content(frame.place);
        Update update;
        if (!content || !decode(*content, update) || update.chain != chain.value || (first_owned == 0 && !update.node))
            return false;
        visit(update, std::span(node.frames).subspan(first_owned, i - first_owned));
        first_owned = i + 1;
    }
    return !node.ends_in_damage;
}

NodeWriter::NodeWriter(Path log) : path_(std::move(log)) {
    const NodeFrames earlier = read_node_frames(path_);
    std::string earlier_tail;
    for (size_t i = 0; i < earlier.frames.size(); i++) {
        const StoredFrame& frame = earlier.frames[i];
        if (i < earlier.in_log) chain_.add(frame.place);
        if (i >= earlier.in_log) earlier_tail += frame.file->stored(frame.place);
    }
    length_ = log_length(earlier);
    // Without room for a tail, the log is still worth having.
    if (!earlier.has_tail) replace_file(tail_of(path_), tail_file(0, {}));
    file_ = Descriptor(open(path_.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, run_file_mode));
    if (!file_ || !pwrite_all(*file_, file_header(), 0) || ftruncate(*file_, static_cast<off_t>(length_)) != 0 ||
        !add(earlier_tail))
        throw system_error("cannot write " + path_.string());
}

std::string NodeWriter::frames_of(std::string blocks, Update& update) const {
    Chain chain = chain_;
    chain.add(blocks);
    update.chain = chain.value;
    return blocks += make_frame(FrameKind::update, encode(update));
}

bool NodeWriter::add(std::string_view frames) {
    if (!pwrite_all(*file_, frames, length_)) {
        // The program may need the room that a part of them took.
        const int error = errno;
        std::ignore = ftruncate(*file_, static_cast<off_t>(length_));
        errno = error;
        return false;
    }
    length_ += frames.size();
    chain_.add(frames);
    return true;
}

bool NodeWriter::show_log() {
    // NFS shows other machines what was written when a descriptor is closed.
    if (std::exchange(shown_length_, length_) != length_) close(dup(*file_));
    // The folder may have been removed, and made again for another job.
    struct stat own {};
    struct stat named {};
    if (fstat(*file_, &own) != 0 || stat(path_.c_str(), &named) != 0 || own.st_ino != named.st_ino) {
        errno = ENOENT;
        return false;
    }
    return true;
}

// Others take a folder that changes for that of a running job.
bool NodeWriter::show() {
    if (!show_log()) return false;
    utimensat(AT_FDCWD, path_.parent_path().c_str(), nullptr, 0);
    return true;
}

bool NodeWriter::store(std::string_view tail) {
    if (!show_log()) return false;
    if (tail.empty()) return unlink(tail_of(path_).c_str()) == 0 || errno == ENOENT;
    return replace_file(tail_of(path_), tail_file(length_, tail));
}

Path write_error_file(const Path& log, int error) {
    return Path(log).replace_extension(fmt::format("{}{}", error_extension, error));
}

int write_error_in(const Path& run) {
    int error = 0;
    std::error_code unreadable;
    for (const auto& entry : std::filesystem::directory_iterator(run, unreadable)) {
        const std::string extension = entry.path().extension();
        if (extension.starts_with(error_extension))
            std::from_chars(extension.data() + error_extension.size(), extension.data() + extension.size(), error);
    }
    return error;
}

bool ask_for_news(const Path& run) {
    const Descriptor file(
        open((run / news_request).c_str(), O_WRONLY | O_CREAT | O_CLOEXEC | O_NONBLOCK | O_NOFOLLOW, run_file_mode));
    return file && futimens(*file, nullptr) == 0;
}

// NFS looks at a file's times again when it is opened.
Nanoseconds time_of_news_request(const Path& run) {
    const Descriptor file(open((run / news_request).c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
    struct stat status {};
    if (!file || fstat(*file, &status) != 0) return 0;
    return Nanoseconds(status.st_mtim.tv_sec * 1'000'000'000 + status.st_mtim.tv_nsec);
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
