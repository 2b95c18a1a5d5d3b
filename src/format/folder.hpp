// The files of a run's folder.
#pragma once

#include <filesystem>

#include "error/descriptor.hpp"
#include "format/frames.hpp"
#include "format/schema.hpp"

namespace parscope::format {

using Path = std::filesystem::path;

struct JobFile {
    Job job;
    std::optional<JobEnd> end;
};

// Nothing if the folder holds no run.
std::optional<JobFile> read_job(const Path& run);
bool write_job(const Path& run, const JobFile& content);

// In place, which even a full disk mostly allows.
bool end_job(const Path& run, const JobEnd& end);

// The nodes' logs, sorted by name.
std::vector<Path> node_logs(const Path& run);
Path node_log(const Path& run, std::string_view node);

struct StoredFrame {
    std::shared_ptr<const FrameFile> file;
    FramePlace place;
};

// A node's frames up to its last Update: those of its log, then those of a tail that continues it.
struct NodeFrames {
    std::vector<StoredFrame> frames;
    size_t in_log = 0;
    bool ends_in_damage = false;
};
NodeFrames read_node_frames(const Path& log);

// Adds to a node's log, and keeps its tail.
class NodeWriter {
public:
    // Goes on where an earlier collector stopped.
    explicit NodeWriter(Path log);

    // Frames that end in an Update. They are stored by the next `store`.
    void add(std::string_view frames) { unwritten_ += frames; }
    size_t unwritten() const { return unwritten_.size(); }

    // Appends what was added, and makes `tail` the frames that follow it for now. If that fails, it is tried again
    // the next time.
    bool store(std::string_view tail);

private:
    Path path_;
    Descriptor file_;
    uint64_t length_ = 0;
    std::string unwritten_;
};

// The request for stacks, and a node's answer.
Path stacks_request(const Path& run);
Path stacks_answer(const Path& log);
std::optional<Stacks> read_stacks(const Path& path);
bool write_stacks(const Path& path, const Stacks& stacks);

}  // namespace parscope::format
