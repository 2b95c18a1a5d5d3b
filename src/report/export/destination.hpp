// Where an export goes: a file or folder that appears whole or not at all, or a stream.
#pragma once

#include <filesystem>
#include <functional>

namespace parscope::exporting {

class Destination {
public:
    enum class Content { text, binary, folder };

    // `name` is a path, or "-" for standard output. It throws if something is there that must stay. Only a plain file
    // outside `run` is ever replaced, and only if that is asked for.
    Destination(const std::string& name, Content content, bool replaces, const std::filesystem::path& run);

    void put(const std::string& bytes) const;

    // `write` makes the file or folder, at a path where nothing is yet.
    void make(const std::function<void(const std::filesystem::path&)>& write) const;

private:
    std::filesystem::path path_;
    bool is_stream_ = false;
    bool replaces_ = false;
};

}  // namespace parscope::exporting
