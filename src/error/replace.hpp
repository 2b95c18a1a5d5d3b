// Replaces a file so that a reader finds all of the old one or all of the new.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <filesystem>
#include <string_view>

namespace parscope {

bool pwrite_all(int file, std::string_view bytes, uint64_t offset);

// The umask narrows `mode`. If it returns false, it has set `errno`, and left the file as it was.
bool replace_atomically(const std::filesystem::path& path, std::string_view bytes, mode_t mode);

}  // namespace parscope
