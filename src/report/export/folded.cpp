#include <fmt/core.h>

#include "analysis/table/format.hpp"
#include "report/export/profiles.hpp"

namespace parscope::exporting {
namespace {

// The format has no quoting, so what would end a frame is spelled out.
std::string folded_frame(std::string_view name) {
    std::string frame;
    for (const char letter : table::printable(name)) frame += letter == ';' ? "\\x3b" : std::string(1, letter);
    return frame;
}

// A number after a stack's last space would be taken for the first count of a differential graph.
std::string without_last_number(std::string stack) {
    const size_t last = stack.find_last_not_of("0123456789.");
    if (last != std::string::npos && stack[last] == ' ') stack.replace(last, 1, "\\x20");
    return stack;
}

std::string folded_root(const ProfileSource& source, const table::Where& where, table::By by) {
    if (by == table::By::nothing) return {};
    if (by == table::By::node) return folded_frame(where.node) + ';';
    return fmt::format(
        "{}rank {};{}", source.run.worlds.size() > 1 ? fmt::format("world {};", where.world.value_or(0)) : "",
        where.rank.value_or(0), by == table::By::thread ? fmt::format("thread {};", where.thread.value_or(0)) : "");
}

}  // namespace

std::string as_folded(const ProfileSource& source, table::By by) {
    std::vector<std::string> frames;
    frames.reserve(source.run.code.functions.size());
    for (const model::Function& function : source.run.code.functions) frames.push_back(folded_frame(function.name));
    std::map<std::string, std::map<uint32_t, int64_t>> roots;
    for (const SampledThread& thread : source.threads) {
        std::map<uint32_t, int64_t>& weights = roots[folded_root(source, thread.where, by)];
        for (const auto& [last_step, path] : thread.paths) weights[last_step] += path.weight;
    }

    const int64_t unit = source.event().empty() ? 1000 : 1;
    std::string text;
    for (const auto& [root, weights] : roots) {
        std::map<std::string, int64_t> stacks;  // paths through different lines of the same functions are one
        for (const auto& [last_step, weight] : weights) {
            std::vector<FunctionId> functions{source.steps[last_step].place.function};
            for (uint32_t step = source.steps[last_step].parent; step != 0; step = source.steps[step].parent)
                functions.push_back(source.steps[step].place.function);
            std::string stack;
            for (size_t i = functions.size(); i-- > 0;) stack.append(frames[functions[i]]).append(i == 0 ? "" : ";");
            stacks[without_last_number(std::move(stack))] += weight;
        }
        for (const auto& [stack, weight] : stacks)
            if (const int64_t count = (weight + unit / 2) / unit; count > 0)
                text += fmt::format("{}{} {}\n", root, stack, count);
    }
    return text;
}

}  // namespace parscope::exporting
