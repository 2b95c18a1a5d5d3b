// Numbers and foreign text, made fit for people to read.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

namespace parscope::table {

// With U+FFFD for each byte that is not UTF-8.
std::string as_utf8(std::string_view text);

// Valid UTF-8, with control characters spelled out, so that it cannot command a terminal.
std::string printable(std::string_view text);

// In a terminal's columns, whatever the locale: a Chinese character takes two, and a combining accent none.
size_t width_of(std::string_view text);
std::string padded(std::string_view text, size_t width);
std::string shortened(std::string_view text, size_t width);
std::string shortened_in_front(std::string_view text, size_t width);

// The same for a line that has colours.
std::string cut_off(std::string_view line, size_t width);

// Quoted, if a shell would need that.
std::string shell_word(const std::string& word);
std::string shell_line(std::span<const std::string> words);

// A path without its folders.
std::string base_name(std::string_view path);

// "heat.c:41", and "solve (heat.c:41)", which without a line is only the name.
std::string format_line(std::string_view file, int64_t line);
std::string with_line(const std::string& name, std::string_view file, int64_t line);

std::string lower_case(std::string_view text);
bool starts_with_any(std::string_view text, std::initializer_list<std::string_view> starts);

// Breaks lines at spaces. Each but the first begins with `indent` spaces.
std::string wrapped(std::string_view text, size_t indent, size_t width = 100);

std::string with_commas(int64_t number);                     // 1,234,567
std::string format_duration(double seconds);                 // 3.60 s, 14 µs
std::string format_size(double bytes);                       // 12.5 MB
std::string percent(double share);                           // 38%, 0.4%
std::string counted(int64_t count, std::string_view thing);  // 1 rank, 2 ranks
std::string ranges(std::vector<int> numbers);                // 0-3, 7

struct Style {
    bool has_colour = false;
    size_t width = 100;  // for prose; less on a narrow terminal

    // Colour only on a terminal, and not if NO_COLOR is set.
    static Style of(int descriptor);

    enum Code { bold = 1, faint = 2, red = 31, green = 32, yellow = 33, blue = 34 };
    std::string operator()(Code code, std::string_view text) const;
};

}  // namespace parscope::table
