#include "analysis/table/format.hpp"

#include <fmt/core.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <clocale>
#include <cmath>
#include <cwchar>

namespace parscope::table {
namespace {

bool continues(char byte) { return (static_cast<uint8_t>(byte) & 0xc0) == 0x80; }

// Of the character that `text` begins with, or 0 if it is invalid.
size_t character_size(std::string_view text) {
    const auto first = static_cast<uint8_t>(text[0]);
    if (first < 0x80) return 1;
    const size_t size = first < 0xc2 ? 0 : first < 0xe0 ? 2 : first < 0xf0 ? 3 : first < 0xf5 ? 4 : 0;
    if (size == 0 || text.size() < size || !std::ranges::all_of(text.substr(1, size - 1), continues)) return 0;
    const auto second = static_cast<uint8_t>(text[1]);
    const bool is_forbidden = (first == 0xe0 && second < 0xa0) || (first == 0xed && second >= 0xa0) ||
                              (first == 0xf0 && second < 0x90) || (first == 0xf4 && second >= 0x90);
    return is_forbidden ? 0 : size;
}

// The user's locale is often C, in which wcwidth knows only ASCII. Without any for UTF-8, all are one column wide.
size_t columns_of(wchar_t letter) {
    static const locale_t utf8 = [] {
        const locale_t usual = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
        return usual != nullptr ? usual : newlocale(LC_CTYPE_MASK, "en_US.UTF-8", nullptr);
    }();
    const locale_t earlier = uselocale(utf8);
    const int columns = wcwidth(letter);
    uselocale(earlier);
    return columns < 0 ? 1 : columns;
}

struct Character {
    size_t size = 1;
    size_t columns = 1;
};

Character first_of(std::string_view text) {
    const size_t size = character_size(text);
    if (size <= 1) return {};
    wchar_t letter = text[0] & (0x7f >> size);
    for (const char byte : text.substr(1, size - 1)) letter = letter << 6 | (byte & 0x3f);
    return {size, columns_of(letter)};
}

// The size of the longest beginning that fits into so many columns.
size_t fitting(std::string_view text, size_t width) {
    size_t end = 0;
    for (size_t columns = 0; end < text.size();) {
        const Character next = first_of(text.substr(end));
        if ((columns += next.columns) > width) break;
        end += next.size;
    }
    return end;
}

// Whether the text begins with a word that must stay on its number's line.
bool is_unit(std::string_view text) {
    constexpr std::string_view units[] = {"s", "ms", "µs", "ns", "h", "kB", "MB", "GB", "TB"};
    return std::ranges::count(units, text.substr(0, text.find_first_of(" .,;)\x1b"))) != 0;
}

std::string three_digits(double number) {
    return fmt::format("{:.{}f}", number, number < 9.995 ? 2 : number < 99.95 ? 1 : 0);
}

}  // namespace

std::string as_utf8(std::string_view text) {
    std::string valid;
    while (!text.empty()) {
        const size_t size = character_size(text);
        valid += size == 0 ? "\ufffd" : text.substr(0, size);
        text.remove_prefix(std::max<size_t>(size, 1));
    }
    return valid;
}

std::string printable(std::string_view text) {
    std::string shown;
    while (!text.empty()) {
        const size_t size = character_size(text);
        const auto first = static_cast<uint8_t>(text[0]);
        const bool is_control =
            first < 0x20 || first == 0x7f || (size == 2 && first == 0xc2 && static_cast<uint8_t>(text[1]) < 0xa0);
        const bool is_plain = size != 0 && !is_control;
        shown += is_plain ? std::string(text.substr(0, size)) : first == '\n' ? "\\n" : fmt::format("\\x{:02x}", first);
        text.remove_prefix(is_plain ? size : 1);
    }
    return shown;
}

size_t width_of(std::string_view text) {
    size_t columns = 0;
    for (Character next; !text.empty(); text.remove_prefix(next.size)) columns += (next = first_of(text)).columns;
    return columns;
}

std::string padded(std::string_view text, size_t width) {
    return std::string(text).append(width - std::min(width, width_of(text)), ' ');
}

std::string shortened(std::string_view text, size_t width) {
    return width_of(text) <= width ? std::string(text) : std::string(text.substr(0, fitting(text, width - 1))) + "…";
}

std::string shortened_in_front(std::string_view text, size_t width) {
    const size_t all = width_of(text);
    if (all <= width) return std::string(text);
    text.remove_prefix(fitting(text, all - width));
    return "…" + std::string(text.substr(first_of(text).size));
}

std::string cut_off(std::string_view line, size_t width) {
    size_t last = 0;  // where the last character begins that leaves room for the ellipsis
    for (size_t at = 0, columns = 0; at < line.size();) {
        if (line[at] == '\x1b') {
            at = std::min(line.find('m', at), line.size()) + 1;
            continue;
        }
        if (columns < width) last = at;
        const Character next = first_of(line.substr(at));
        // No number is left as a part of itself.
        if ((columns += next.columns) > width)
            return fmt::format("{}…{}", line.substr(0, std::min(line.rfind(' ', last), last)),
                               line.find('\x1b') != line.npos ? "\x1b[0m" : "");
        at += next.size;
    }
    return std::string(line);
}

std::string shell_word(const std::string& word) {
    if (!word.empty() && word.find_first_of(" \t\n\"'\\$`*?;&|<>(){}[]#~!") == std::string::npos) return word;
    std::string quoted = "'";
    for (const char letter : word) quoted += letter == '\'' ? "'\\''" : std::string(1, letter);
    return quoted + '\'';
}

std::string shell_line(std::span<const std::string> words) {
    std::string line;
    for (const std::string& word : words) line += (line.empty() ? "" : " ") + shell_word(word);
    return line;
}

std::string base_name(std::string_view path) { return std::string(path.substr(path.rfind('/') + 1)); }

std::string format_line(std::string_view file, int64_t line) { return fmt::format("{}:{}", base_name(file), line); }

std::string with_line(const std::string& name, std::string_view file, int64_t line) {
    return line == 0 ? name : fmt::format("{} ({})", name, format_line(file, line));
}

std::string lower_case(std::string_view text) {
    std::string lower(text);
    for (char& letter : lower) letter = static_cast<char>(tolower(static_cast<unsigned char>(letter)));
    return lower;
}

bool starts_with_any(std::string_view text, std::initializer_list<std::string_view> starts) {
    return std::ranges::any_of(starts, [&](std::string_view start) { return text.starts_with(start); });
}

std::string wrapped(std::string_view text, size_t indent, size_t width) {
    std::string lines;
    for (size_t begin = 0, column = indent; begin < text.size();) {
        size_t end = text.find(' ', begin);
        if (end != std::string_view::npos && is_unit(text.substr(end + 1))) end = text.find(' ', end + 1);
        const std::string_view word = text.substr(begin, end - begin);
        if (begin != 0) {
            const bool fits = column + 1 + width_of(word) <= width;
            lines += fits ? " " : "\n" + std::string(indent, ' ');
            column = fits ? column + 1 : indent;
        }
        lines += word;
        column += width_of(word);
        begin += word.size() + 1;
    }
    return lines;
}

std::string with_commas(int64_t number) {
    std::string digits = std::to_string(number);
    for (auto at = std::ssize(digits) - 3; at > (number < 0 ? 1 : 0); at -= 3) digits.insert(at, ",");
    return digits;
}

std::string format_duration(double seconds) {
    if (seconds <= 0) return "0 s";
    if (seconds >= 7200) return three_digits(seconds / 3600) + " h";
    if (seconds >= 0.0995) return three_digits(seconds) + " s";
    if (seconds >= 0.9995e-3) return three_digits(seconds * 1e3) + " ms";
    return seconds >= 0.9995e-6 ? three_digits(seconds * 1e6) + " µs" : fmt::format("{:.0f} ns", seconds * 1e9);
}

std::string format_size(double bytes) {
    if (bytes < 999.5) return counted(std::llround(bytes), "byte");
    const char* prefix = "kMGTPE";
    for (bytes /= 1000; bytes >= 999.5 && prefix[1] != '\0'; bytes /= 1000) prefix++;
    return fmt::format("{} {}B", three_digits(bytes), *prefix);
}

std::string percent(double share) {
    const bool is_slight = (share >= 0.0005 && share < 0.0095) || (share > 0.9905 && share < 0.9995);
    return fmt::format("{:.{}f}%", 100 * share, is_slight ? 1 : 0);
}

std::string counted(int64_t count, std::string_view thing) {
    return fmt::format("{} {}{}", with_commas(count), thing, count == 1 ? "" : thing.ends_with('s') ? "es" : "s");
}

std::string ranges(std::vector<int> numbers) {
    std::ranges::sort(numbers);
    std::string text;
    for (size_t first = 0, last = 0; first < numbers.size(); first = ++last) {
        while (last + 1 < numbers.size() && numbers[last + 1] <= numbers[last] + 1) last++;
        text += fmt::format("{}{}", text.empty() ? "" : ", ", numbers[first]);
        if (numbers[last] != numbers[first]) text += fmt::format("-{}", numbers[last]);
    }
    return text;
}

Style Style::of(int descriptor) {
    const char* refusal = getenv("NO_COLOR");
    const char* terminal = getenv("TERM");
    Style style{isatty(descriptor) != 0 && (refusal == nullptr || *refusal == '\0') &&
                (terminal == nullptr || std::string_view(terminal) != "dumb")};
    if (winsize size{}; ioctl(descriptor, TIOCGWINSZ, &size) == 0 && size.ws_col != 0)
        style.width = std::clamp<size_t>(size.ws_col, 40, style.width);
    return style;
}

std::string Style::operator()(Code code, std::string_view text) const {
    return has_colour && !text.empty() ? fmt::format("\x1b[{}m{}\x1b[0m", static_cast<int>(code), text)
                                       : std::string(text);
}

}  // namespace parscope::table
