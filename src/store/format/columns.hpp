// Columns of numbers, each a packed field of a message. They are written and read a row at a time, by the million.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace parscope::format {

class ColumnWriter {
public:
    [[gnu::always_inline]] void add(uint64_t number) {
        constexpr size_t longest = 10;
        if (size_ + longest > bytes_.size()) [[unlikely]]
            bytes_.resize(2 * size_ + 4 * longest);
        char* end = bytes_.data() + size_;
        const char* const begin = bytes_.data();
        for (; number >= 0x80; number >>= 7) *end++ = static_cast<char>(number | 0x80);
        *end++ = static_cast<char>(number);
        size_ = end - begin;
    }

    [[gnu::always_inline]] void add_signed(int64_t number) {
        add(static_cast<uint64_t>(number) << 1 ^ static_cast<uint64_t>(number >> 63));
    }

    std::string_view bytes() const { return {bytes_.data(), size_}; }
    void clear() { size_ = 0; }

private:
    std::vector<char> bytes_;
    size_t size_ = 0;
};

// What `add_signed` was given.
constexpr int64_t signed_number(uint64_t stored) { return static_cast<int64_t>(stored >> 1 ^ (0 - (stored & 1))); }

// Past its end it gives zeros.
class ColumnReader {
public:
    ColumnReader() = default;
    explicit ColumnReader(std::string_view bytes) : next_(bytes.data()), end_(bytes.data() + bytes.size()) {}

    bool at_end() const { return next_ == end_; }

    [[gnu::always_inline]] uint64_t next() {
        if (next_ != end_ && static_cast<uint8_t>(*next_) < 0x80) [[likely]]
            return static_cast<uint8_t>(*next_++);
        uint64_t number = 0;
        for (unsigned shift = 0; next_ != end_; shift += 7) {
            const auto byte = static_cast<uint8_t>(*next_++);
            number |= uint64_t{byte & 0x7fU} << (shift & 63);
            if (byte < 0x80) [[likely]]
                break;
        }
        return number;
    }

    [[gnu::always_inline]] int64_t next_signed() { return signed_number(next()); }

    // Many at once, which is faster. Returns how many lay before the end.
    size_t read(std::span<uint64_t> numbers);

    size_t bytes_left() const { return end_ - next_; }

private:
    const char* next_ = nullptr;
    const char* end_ = nullptr;
};

// The n-th column is field n + 1.
std::string join_columns(std::span<const ColumnWriter> columns);
void split_columns(std::string_view message, std::span<ColumnReader> columns);

}  // namespace parscope::format
