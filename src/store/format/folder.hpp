// The files of a run's folder.
#pragma once

#include <filesystem>
#include <functional>
#include <span>

#include "error/descriptor.hpp"
#include "store/format/frames.hpp"
#include "store/format/messages.hpp"

namespace parscope::format {

using Path = std::filesystem::path;

struct JobFile {
    Job job;
    std::optional<JobEnd> end;
};

// Nothing if the folder holds no run.
std::optional<JobFile> read_job(const Path& run);
bool write_job(const Path& run, const JobFile& content);

// In place, which even a full disk mostly allows. Like `write_job`, it fills in `JobEnd::logs`.
bool end_job(const Path& run, const JobEnd& end);

// How many of the logs that the job's end lists are gone or have shrunk.
uint64_t shortened_logs(const Path& run, const JobEnd& end);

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

    // A log has its tail from before its first snapshot until after its last. If it lacks both, it has been cut.
    bool has_tail = false;
};
NodeFrames read_node_frames(const Path& log);

// Visits each Update with the frames that it owns. Later ones build on earlier ones, so it stops at the first that is
// damaged or out of place, and then returns false.
bool for_each_update(const NodeFrames& node,
                     const std::function<void(const Update&, std::span<const StoredFrame>)>& visit);

// Adds to a node's log, and keeps its tail. What returns false has set `errno`, and left the run as it was.
class NodeWriter {
public:
    // Goes on where an earlier collector stopped. It throws if it cannot.
    explicit NodeWriter(Path log);

    // The frames of a snapshot that can follow the log as it is now.
    std::string frames_of(std::string blocks, Update& update) const;

    // Appends frames that end in an Update.
    bool add(std::string_view frames);

    // Shows other machines what was added.
    bool show();

    // That, and makes `tail` the frames that follow it for now.
    bool store(std::string_view tail);

    uint64_t length() const { return length_; }

private:
    bool show_log();

    Path path_;
    Descriptor file_;
    uint64_t length_ = 0;
    uint64_t shown_length_ = 0;
    Chain chain_;
};

// An empty file whose name says why a node cannot write, since that takes no room. 0 is no error.
Path write_error_file(const Path& log, int error);
int write_error_in(const Path& run);

// A reader that finds a running job's record old, or its names missing, asks the collectors to catch up. They see that
// the time of the request has changed. It is 0 if there is none.
bool ask_for_news(const Path& run);
Nanoseconds time_of_news_request(const Path& run);

// The request for stacks, and a node's answer.
Path stacks_request(const Path& run);
Path stacks_answer(const Path& log);
std::optional<Stacks> read_stacks(const Path& path);
bool write_stacks(const Path& path, const Stacks& stacks);

}  // namespace parscope::format
