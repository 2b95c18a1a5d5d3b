#include "record/collector/kernel_text.hpp"

#include <fcntl.h>

#include <array>

#include "error/descriptor.hpp"

namespace parscope::collector {

// A read that leaves much of a page unused has reached the end, which spares most files a second one.
std::string text_of(const std::string& path, size_t max_bytes) {
    constexpr ssize_t surely_all = 2048;
    const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
    std::string text;
    std::array<char, 16384> buffer;  // NOLINT(cppcoreguidelines-pro-type-member-init)
    for (ssize_t size = surely_all; file && size >= surely_all && text.size() < max_bytes;)
        if ((size = read(*file, buffer.data(), std::min(buffer.size(), max_bytes - text.size()))) > 0)
            text.append(buffer.data(), size);
    return text;
}

std::string line_after(const std::string& text, std::string_view label) {
    const size_t found = text.find(label);
    const size_t begin = found == std::string::npos ? found : text.find_first_not_of(" \t", found + label.size());
    return begin == std::string::npos ? "" : text.substr(begin, text.find('\n', begin) - begin);
}

std::string first_line_of(const std::string& path) { return line_after(text_of(path), ""); }

uint64_t kibibytes_after(const std::string& text, std::string_view label) {
    return number_in(line_after(text, label)) * 1024;
}

uint64_t number_in(const std::string& text) { return strtoull(text.c_str(), nullptr, 10); }

std::vector<uint64_t> numbers_in(const std::string& text) {
    std::vector<uint64_t> numbers;
    for (size_t at = 0; (at = text.find_first_not_of(" \t", at)) != std::string::npos;
         at = text.find_first_of(" \t", at))
        numbers.push_back(strtoull(text.c_str() + at, nullptr, 10));
    return numbers;
}

}  // namespace parscope::collector
