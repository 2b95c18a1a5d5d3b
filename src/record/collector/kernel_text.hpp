// Reading the small text files of /proc and /sys.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

namespace parscope::collector {

// Its first `max_bytes`. Empty if it cannot be read.
std::string text_of(const std::string& path, size_t max_bytes = 16384);

// The rest of the line, without leading blanks. Empty if there is no such label.
std::string line_after(const std::string& text, std::string_view label);

std::string first_line_of(const std::string& path);

// In bytes, from a line such as "VmRSS: 12 kB".
uint64_t kibibytes_after(const std::string& text, std::string_view label);

uint64_t number_in(const std::string& text);
std::vector<uint64_t> numbers_in(const std::string& text);

template <class Visit>
void for_each_in(const std::string& folder, Visit visit) {
    std::error_code error;
    for (std::filesystem::directory_iterator entry(folder, error), end; !error && entry != end; entry.increment(error))
        visit(entry->path());
}

}  // namespace parscope::collector
