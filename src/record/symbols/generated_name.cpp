#include "record/symbols/generated_name.hpp"

#include <algorithm>
#include <array>
#include <charconv>

#include "record/symbols/readable_name.hpp"
#include "record/symbols/text.hpp"

namespace parscope::symbols {
namespace {

constexpr std::string_view parallel_loop = "parallel loop ";

// A mark and then digits, as in "_12" or ":3".
bool take_last_number(std::string_view& text, char mark) {
    const size_t at = text.find_last_not_of("0123456789");
    const bool has_it = at != std::string_view::npos && at + 1 < text.size() && text[at] == mark;
    if (has_it) text = text.substr(0, at);
    return has_it;
}

// The ABI of C++ puts its length before each word. Empty if there is none.
std::string_view take_word(std::string_view& symbol) {
    size_t size = 0;
    const char* start = std::from_chars(symbol.begin(), symbol.end(), size).ptr;
    if (size == 0 || size > static_cast<size_t>(symbol.end() - start)) return {};
    symbol = {start + size, symbol.end()};
    return {start, size};
}

// V8 writes its kind, a mark for its compiler, its name, and where it begins: "JS:*solve /home/me/a.js:12:3".
std::optional<Frame> javascript_frame(std::string_view name) {
    constexpr std::array kinds{"JS:", "LazyCompile:", "Function:", "InterpretedFunction:", "Script:", "Eval:"};
    if (std::ranges::none_of(kinds, [&](const char* kind) { return take_prefix(name, kind); })) return std::nullopt;
    name.remove_prefix(std::min(name.find_first_not_of("*~^+'"), name.size()));
    const size_t space = std::min(name.find(" /"), name.rfind(' '));
    if (space == std::string_view::npos) return Frame{std::string(name)};
    std::string_view file = name.substr(space + 1);
    const std::string place = module_name(file);
    take_last_number(file, ':');
    take_last_number(file, ':');
    take_prefix(file, "file://");
    return Frame{space == 0 ? "(anonymous at " + place + ")" : std::string(name.substr(0, space)), std::string(file)};
}

}  // namespace

// As in "cfunc._ZN7kernels5solveB2v1B38c8tJ…Ex": the words of its name, then tags, of which the first counts functions.
std::optional<std::string> numba_name(std::string_view symbol) {
    const size_t start = symbol.find("_ZN");
    if (start == std::string_view::npos || (start != 0 && symbol[start - 1] != '.')) return std::nullopt;
    symbol.remove_prefix(start + 3);
    take_prefix(symbol, "7cpython");
    take_prefix(symbol, "8__main__");
    std::string name;
    for (std::string_view word; !(word = take_word(symbol)).empty();) name.append(name.empty() ? "" : ".").append(word);
    std::string_view tag = take_prefix(symbol, "B") ? take_word(symbol) : "";
    const std::string_view number = tag.substr(std::min<size_t>(1, tag.size()));
    if (name.empty() || !take_last_number(tag, 'v') || !tag.empty() || !symbol.starts_with('B')) return std::nullopt;
    if (name.find("__numba_parfor_gufunc") != std::string::npos) return std::string(parallel_loop).append(number);
    replace_each(name, "_3clocals_3e.", "");
    replace_each(name, "_3clambda_3e", "<lambda>");
    replace_each(name, "_3cdynamic_3e.", "");
    return name;
}

bool is_parallel_loop(std::string_view name) { return name.starts_with(parallel_loop); }

// As in "julia_relaxNOT._123.1". Only compiled packages have the words for signs and the last number, of a CPU's copy.
std::optional<std::string> julia_name(std::string_view symbol) {
    constexpr std::array kinds{"julia_", "jfptr_", "japi1_", "japi3_", "jlcapi_"};
    constexpr std::pair<std::string_view, std::string_view> signs[] = {
        {"NOT.", "!"}, {"YY.", "#"}, {"AT.", "@"}, {"MUL.", "*"}, {"SUM.", "+"},  {"SUB.", "-"}, {"DIV.", "/"},
        {"POW.", "^"}, {"EQ.", "="}, {"LT.", "<"}, {"GT.", ">"},  {"RDV.", "\\"}, {"DOT.", "."}};
    if (std::ranges::none_of(kinds, [&](const char* kind) { return take_prefix(symbol, kind); })) return std::nullopt;
    take_last_number(symbol, '.');
    if (!take_last_number(symbol, '_') || symbol.empty()) return std::nullopt;
    std::string name(symbol);
    for (const auto& [word, sign] : signs) replace_each(name, word, sign);
    return name;
}

void keep_julias_own_frames(std::vector<Frame>& frames) {
    std::vector<Frame> kept;
    Frame in_macro;
    for (Frame& frame : frames) {
        // Only Base's paths are relative.
        if (&frame != &frames.back() && !frame.file.starts_with('/')) continue;
        if (frame.function.ends_with(';')) frame.function.pop_back();
        if (&frame != &frames.back() && frame.function == "macro expansion") {
            if (in_macro.line == 0) in_macro = frame;
            continue;
        }
        // The body of a loop under `@simd` or `@threads` is the function's own code.
        if (in_macro.line != 0 && (in_macro.file == frame.file || !frame.file.starts_with('/')))
            frame = {frame.function, in_macro.file, in_macro.line};
        in_macro = {};
        // The body of a function with keywords is called "#solve#12".
        std::string_view name = frame.function;
        if (take_prefix(name, "#") && take_last_number(name, '#') && !name.empty() && std::isdigit(name.back()) == 0)
            frame.function = name;
        kept.push_back(std::move(frame));
    }
    frames = std::move(kept);
}

// A map gives at most the line at which a function begins, which is not that of its samples.
Frame frame_in_perf_map(std::string_view name) {
    if (const std::optional<Frame> frame = javascript_frame(name)) return *frame;
    if (take_prefix(name, "py::")) {
        const size_t colon = std::min(name.find(':'), name.size());
        return {std::string(name.substr(0, colon)), std::string(name.substr(std::min(colon + 1, name.size())))};
    }
    // Java's: "double Solver.relax(int, double[])".
    const size_t space = name.find(' ');
    const size_t arguments = name.find('(');
    if (name.ends_with(')') && space < name.find('.') && name.find('.') < arguments && arguments != std::string::npos)
        return {std::string(name.substr(space + 1, arguments - space - 1))};
    return {name.starts_with("_Z") ? readable_name(name) : std::string(name)};
}

}  // namespace parscope::symbols
