#include "report/web/timeline_stacks.hpp"

#include "analysis/threads/blocking.hpp"

namespace parscope::web {
namespace {

constexpr size_t max_frames = 30'000;

class FrameTree {
public:
    uint32_t child(uint32_t parent, FunctionId function) {
        const auto [entry, is_new] = numbers_.try_emplace(uint64_t{parent} << 32 | function, frames.size());
        if (is_new) frames.push_back({parent, function});
        return entry->second;
    }

    std::vector<Frame> frames{1};

private:
    std::unordered_map<uint64_t, uint32_t> numbers_;
};

// Without libc's start of the thread. A function that calls itself directly is one frame.
uint32_t frame_of(FrameTree& tree, const model::Code& code, std::span<const FunctionId> functions) {
    if (functions.size() > 2 && code.name_of(functions[1]).starts_with("__libc_start_"))
        functions = functions.subspan(1);
    while (functions.size() > 1 && functions.front() != code.cut_stack && !code.is_python(functions.front()) &&
           analysis::is_system_function(code, functions.front()))
        functions = functions.subspan(1);
    uint32_t frame = 0;
    for (const FunctionId function : functions)
        if (function != tree.frames[frame].function) frame = tree.child(frame, function);
    return frame;
}

}  // namespace

std::set<uint32_t> busy_threads(const model::Process& process) {
    constexpr uint64_t min_samples = 10;
    constexpr uint64_t parts = 50;  // of the busiest one's
    std::map<uint32_t, uint64_t> counts;
    uint64_t most = 0;
    for (const auto& [number, thread] : process.threads)
        for (const model::StoredBlock& block : thread.samples) most = std::max(most, counts[number] += block.count);
    std::set<uint32_t> busy;
    for (const auto& [number, count] : counts)
        if (count >= std::max(min_samples, most / parts)) busy.insert(number);
    return busy;
}

void add_stacks(Timeline& timeline, const analysis::Analysis& analysis, const std::vector<analysis::Shift>& shifts) {
    if (!analysis.run.coverage.has_history) return;
    const analysis::Profile& profile = analysis.profile();
    timeline.lacks_samples = !profile.is_whole;
    timeline.unit_of_weight = profile.weighs_time ? 1000 : 1;
    FrameTree tree;
    std::vector<uint32_t> frames(profile.paths.size());  // by path
    for (Row& row : timeline.rows) {
        if (row.stream != nullptr) continue;
        const analysis::Shift& shift = shifts[row.process->segment->node_number];
        for (const analysis::Sample& sample : profile.kept(*row.process, row.thread)) {
            const Nanoseconds time = shift(sample.time);
            if (time < timeline.range.from || time > timeline.range.to || sample.weight <= 0) continue;
            uint32_t& frame = frames[sample.path];
            if (frame == 0) frame = frame_of(tree, analysis.run.code, profile.functions_on(sample.path));
            if (frame == 0) continue;
            tree.frames[frame].weight += static_cast<double>(sample.weight);
            row.samples.push_back({time, static_cast<float>(sample.weight), frame});
        }
        if (!std::ranges::is_sorted(row.samples, {}, &StackSample::time))
            std::ranges::stable_sort(row.samples, {}, &StackSample::time);
    }
    for (size_t i = tree.frames.size(); i-- > 1;) tree.frames[tree.frames[i].parent].weight += tree.frames[i].weight;
    timeline.frames = std::move(tree.frames);
    keep_heaviest_frames(timeline, max_frames);
}

void keep_heaviest_frames(Timeline& timeline, size_t count) {
    const std::vector<Frame>& frames = timeline.frames;
    if (frames.size() <= count) return;
    std::vector<double> weights;
    weights.reserve(frames.size());
    for (const Frame& frame : frames) weights.push_back(frame.weight);
    std::ranges::sort(weights, std::greater());
    const double too_light = weights[count];
    FrameTree kept;
    kept.frames[0].weight = frames[0].weight;
    std::vector<uint32_t> numbers(frames.size());
    for (size_t i = 1; i < frames.size(); i++) {
        const Frame& frame = frames[i];
        numbers[i] = numbers[frame.parent];
        if (frame.parent != 0 && frames[frame.parent].weight <= too_light) continue;
        numbers[i] = kept.child(numbers[i], frame.weight > too_light ? frame.function : FunctionId());
        kept.frames[numbers[i]].weight += frame.weight;
    }
    for (Row& row : timeline.rows)
        for (StackSample& sample : row.samples) sample.frame = numbers[sample.frame];
    timeline.frames = std::move(kept.frames);
}

}  // namespace parscope::web
