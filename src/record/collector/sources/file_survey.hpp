// The sizes of the files that a node's processes use, and the room on their file systems. A thread of its own asks,
// since a file system that hangs must not hold up the collector.
#pragma once

#include <future>

#include "record/collector/sources/mounts.hpp"
#include "record/collector/sources/source.hpp"

namespace parscope::collector {

class FileSurvey {
public:
    // Takes note of the process's files.
    void note(const ProcessView& process);

    // Puts the answers so far into the node's metrics, and asks what is due.
    void go_on(const Snapshot& snapshot);

private:
    struct Answer {
        std::string path;
        bool is_mount = false;
        bool is_on_lustre = false;
        std::optional<uint64_t> size;
        uint64_t free = 0;
        uint64_t used = 0;
        std::optional<Stripes> stripes;
    };
    struct Known {
        const Mount* mount = nullptr;
        bool has_size = false;
        bool has_changed = true;
        Nanoseconds next_asking = 0;
    };

    static void find_answer(Answer& answer);
    const Mount* mount_in_use(const std::string& path);
    void ask(const Snapshot& snapshot);
    void take_answers(const Snapshot& snapshot, std::chrono::milliseconds timeout);

    std::vector<Mount> mounts_;
    std::chrono::steady_clock::time_point mounts_read_;
    std::map<std::string, Mount> in_use_;
    std::map<std::string, Known> files_;
    std::map<int, std::vector<uint64_t>> noted_calls_;  // by process, for each of its files
    Nanoseconds next_room_ = 0;
    size_t mounts_asked_ = 0;
    std::future<std::vector<Answer>> answers_;
};

}  // namespace parscope::collector
