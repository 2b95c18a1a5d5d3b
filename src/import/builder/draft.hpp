// A file or folder that appears whole or not at all, and never replaces another.
#pragma once

#include <filesystem>
#include <memory>

namespace parscope::importing {

// It is made in a hidden folder beside its place, which an error, SIGINT, SIGTERM or SIGHUP removes. Make only one at a
// time, and before starting threads.
class Draft {
public:
    // Throws if `target` exists, or nothing can be made beside it.
    explicit Draft(const std::filesystem::path& target);
    Draft(const Draft&) = delete;
    Draft& operator=(const Draft&) = delete;
    ~Draft();

    // Where to make the file or the folder. Nothing is there yet.
    const std::filesystem::path& path() const { return path_; }

    // Moves it to its place. Throws if something has appeared there meanwhile.
    void publish();

private:
    class Guard;

    std::filesystem::path target_;
    std::filesystem::path path_;
    std::unique_ptr<Guard> guard_;
};

}  // namespace parscope::importing
