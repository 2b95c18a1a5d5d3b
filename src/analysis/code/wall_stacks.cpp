// A thread's wall time by stack. Samples have only the CPU time in user mode, so they lack most of the time in MPI-IO,
// in files and in calls that block, which is measured by the call.
#include <cmath>

#include "analysis/code/loops.hpp"
#include "schema/blocking.hpp"

namespace parscope::analysis {
namespace {

// The calls of one path share its time.
void add_off_cpu(const Analysis& analysis, const Process& process, uint32_t thread, const std::vector<Sample>& samples,
                 std::vector<SampledStack>& stacks) {
    const std::map<PathId, PathWeight> paths = by_path(samples);
    std::map<PathId, std::vector<const model::Row<schema::BlockingCall>*>> calls;
    for (const auto& call : process.metrics<schema::BlockingCall>())
        if (call.thread == thread) calls[analysis.profile().path_of(call)].push_back(&call);
    for (const auto& [path, alike] : calls) {
        const auto found = paths.find(path);
        if (found == paths.end()) continue;
        double all = 0;
        for (const auto* call : alike) all += seconds(call->time);
        for (const auto* call : alike) {
            const double share = all > 0 ? seconds(call->time) / all : 1 / static_cast<double>(alike.size());
            SampledStack& stack = stacks.emplace_back();
            stack.weight = std::llround(share * static_cast<double>(found->second.off_cpu));
            for (const model::Series* frame = call; frame != nullptr && frame->location != 0; frame = frame->parent)
                stack.frames.push_back(frame->location);
        }
    }
}

// A call that no sample has met is given the callers that its function has for most of the time. If that was never met
// either, it may have one loop that calls it.
SampledStack guess_stack(const Analysis& analysis, LocationId call, const std::vector<SampledStack>& stacks) {
    const model::Code& code = analysis.run.code;
    const model::Loops& loops = analysis.loops();
    SampledStack guess{.frames = {call}, .loop = loops.locations[call].calling_loop};
    const FunctionId function =
        guess.loop != 0 ? loops.all[guess.loop].holder : code.locations[call].places.back().function;
    for (const SampledStack& stack : stacks) {
        const auto own = std::ranges::find_if(
            stack.frames, [&](LocationId frame) { return code.locations[frame].places.back().function == function; });
        if (own == stack.frames.end() || stack.weight <= guess.weight) continue;
        guess.frames.assign(own, stack.frames.end());
        guess.frames.front() = call;
        guess.weight = stack.weight;
    }
    return guess;
}

}  // namespace

std::vector<SampledStack> wall_by_stack(const Analysis& analysis, const Process& process, uint32_t thread,
                                        std::vector<Sample> samples) {
    const model::Code& code = analysis.run.code;
    std::map<SiteId, int64_t> measured;
    for (const model::Counter& counter : process.counters)
        if (counter.cell.thread == thread && is_mpi_time(analysis.run, counter))
            measured[counter.cell.site] += int64_t{counter.time};
    std::map<SiteId, int64_t> sampled;
    for (const Sample& sample : samples)
        if (sample.in_call && sample.weight > 0 && measured.contains(sample.site))
            sampled[sample.site] += sample.weight;
    for (Sample& sample : samples)
        if (sample.in_call && sampled.contains(sample.site))
            sample.weight =
                std::llround(static_cast<double>(sample.weight) / static_cast<double>(sampled[sample.site]) *
                             static_cast<double>(measured[sample.site]));

    std::vector<SampledStack> stacks = by_stack(analysis, samples);
    add_off_cpu(analysis, process, thread, samples, stacks);
    constexpr int64_t worth_a_guess = 100'000;
    for (const auto& [site, time] : measured) {
        if (sampled.contains(site) || time < worth_a_guess) continue;
        stacks.push_back(guess_stack(analysis, code.sites[site].location, stacks));
        stacks.back().weight = time;
    }
    return stacks;
}

}  // namespace parscope::analysis
