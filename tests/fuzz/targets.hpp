// A target for each parser of this project. Each may refuse its input with an Error, and do nothing worse.
#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace parscope::fuzz {

using Seeds = std::vector<std::string>;

struct Target {
    const char* name;
    void (*parse)(std::string_view bytes);
    Seeds (*seeds)();

    // False if the parser refused them.
    bool accepts(std::string_view bytes) const;
};

std::vector<Target> all_targets();
std::vector<Target> run_targets();
std::vector<Target> recording_targets();

// This process's own, which `accepts` empties.
const std::filesystem::path& scratch_folder();

// In that folder.
std::filesystem::path write_file(const std::string& name, std::string_view bytes);

// `path` is from tests/, unless it is absolute.
std::string read_file(const std::filesystem::path& path);

}  // namespace parscope::fuzz
