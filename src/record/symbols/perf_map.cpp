#include "record/symbols/perf_map.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <charconv>

#include "record/symbols/generated_name.hpp"

namespace parscope::symbols {
namespace {

constexpr int map_page_bits = 12;

bool take_hexadecimal(std::string_view& line, uint64_t& number) {
    if (line.starts_with("0x")) line.remove_prefix(2);
    const auto [end, error] = std::from_chars(line.begin(), line.end(), number, 16);
    if (error != std::errc() || end == line.end() || std::isblank(static_cast<unsigned char>(*end)) == 0) return false;
    line = {end, line.end()};
    line.remove_prefix(std::min(line.find_first_not_of(" \t"), line.size()));
    return !line.empty();
}

bool is_users_file(int file) {
    struct stat status {};
    return fstat(file, &status) == 0 && S_ISREG(status.st_mode) && status.st_uid == geteuid();
}

}  // namespace

generated::MapEnd PerfMap::end_at(uint64_t size) const {
    return generated::map_end(size, [&](char* to, uint64_t from, size_t bytes) {
        return pread(*file_, to, bytes, static_cast<off_t>(from));
    });
}

void PerfMap::forget_lines() {
    by_page_.clear();
    lines_ = 0;
}

void PerfMap::add_line(std::string_view line, uint64_t offset) {
    constexpr uint64_t max_code = 64 << 20;
    constexpr size_t max_lines = 1 << 20;
    constexpr size_t max_name = 1024;
    const size_t length = line.size();
    uint64_t start = 0;
    uint64_t size = 0;
    if (!take_hexadecimal(line, start) || !take_hexadecimal(line, size) || size == 0 || size > max_code) return;
    if (lines_ > max_lines) forget_lines();
    for (uint64_t page = start >> map_page_bits; page <= (start + size - 1) >> map_page_bits; page++, lines_++)
        by_page_[page].push_back({start, offset + length - line.size(), static_cast<uint32_t>(size),
                                  static_cast<uint32_t>(std::min(line.size(), max_name))});
}

bool PerfMap::read(const std::string& path, bool may_be_link) {
    constexpr size_t block_size = 1 << 16;
    Descriptor found(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY | (may_be_link ? 0 : O_NOFOLLOW)));
    if (is_users_file(*found)) file_ = std::move(found);
    if (!file_) return false;
    if (end_at(end_.size) != end_) {
        forget_lines();
        end_ = {};
    }
    uint64_t offset = end_.size;
    std::string block(block_size, '\0');
    for (ssize_t size = 0; (size = pread(*file_, block.data(), block.size(), static_cast<off_t>(offset))) > 0;) {
        std::string_view rest(block.data(), size);
        for (size_t end = 0; (end = rest.find('\n')) != std::string_view::npos; offset += end + 1) {
            add_line(rest.substr(0, end), offset);
            rest.remove_prefix(end + 1);
        }
        if (static_cast<size_t>(size) < block_size) break;  // the last line may be half written
        if (rest.size() == block_size) offset += block_size;
    }
    return std::exchange(end_, end_at(offset)).size != offset;
}

std::optional<Frame> PerfMap::at(uint64_t address, uint64_t size) const {
    const auto page = by_page_.find(address >> map_page_bits);
    if (page == by_page_.end()) return std::nullopt;
    const Line* found = nullptr;
    for (const Line& line : page->second)
        if (address - line.start < line.size && (found == nullptr || line.name_offset < size)) found = &line;
    if (found == nullptr) return std::nullopt;
    std::string name(found->name_size, '\0');
    if (pread(*file_, name.data(), name.size(), static_cast<off_t>(found->name_offset)) != found->name_size)
        return std::nullopt;
    Frame frame = frame_in_perf_map(name);
    if (frame.function.empty()) frame.function = name;
    return frame;
}

}  // namespace parscope::symbols
