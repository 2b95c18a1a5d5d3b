// Whether a program is there, and can be measured.
#pragma once

#include <filesystem>
#include <optional>

namespace parscope::launch {

// As a shell finds it. Launchers also look in the current folder.
std::optional<std::filesystem::path> find_program(const std::string& name, bool also_here);

// The same, but it throws, with a shell's exit status.
std::filesystem::path require_program(const std::string& name, bool also_here);

// Throws if the loader would not preload a library into it.
void require_measurable(const std::filesystem::path& program);

}  // namespace parscope::launch
