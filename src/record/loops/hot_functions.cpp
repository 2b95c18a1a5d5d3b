#include "record/loops/hot_functions.hpp"

#include <algorithm>
#include <set>

#include "record/loops/decode.hpp"

namespace parscope::loops {
namespace {

struct Candidate {
    // A caller only adds time to loops, and a function's own samples also say what those do.
    int64_t heat() const { return std::max(weight.self, weight.total / 4); }

    uint32_t binary = 0;
    symbols::Names* names = nullptr;
    std::pair<uint64_t, uint64_t> bounds;
    std::vector<Sampled> sampled;
    Weight weight;
};

std::vector<Candidate> candidates_among(std::span<const Weighed> locations) {
    std::map<std::pair<uint32_t, uint64_t>, Candidate> functions;
    std::set<uint32_t> sampled;  // no other binary need be read
    for (const Weighed& location : locations)
        if (location.weight.total > 0) sampled.insert(location.binary);
    for (const auto& [place, binary, names, weight] : locations) {
        if (!sampled.contains(binary) || !can_decode(names->machine())) continue;
        const std::pair<uint64_t, uint64_t> bounds = names->code_around(place.address);
        if (bounds.first >= bounds.second) continue;
        Candidate& function =
            functions.try_emplace({binary, bounds.first}, Candidate{binary, names, bounds}).first->second;
        function.sampled.push_back(place);
        function.weight = {function.weight.self + weight.self, function.weight.total + weight.total};
    }
    std::vector<Candidate> candidates;
    candidates.reserve(functions.size());
    for (auto& [key, function] : functions) candidates.push_back(std::move(function));
    std::ranges::stable_sort(candidates, std::greater(), &Candidate::heat);
    return candidates;
}

// A loop's own test comes before any `break`, and is in no function that was inlined into the loop.
LoopPlace place_among(const std::vector<uint64_t>& tests, symbols::Names& names) {
    std::vector<LoopPlace> places;
    places.reserve(tests.size());
    for (const uint64_t address : tests) places.push_back({address, names.at(address)});
    return *std::ranges::min_element(places, {}, [](const LoopPlace& place) {
        const uint32_t line = place.frames.front().line;
        return std::tuple(line == 0, place.frames.size(), line);
    });
}

// GCC may give a vectorised loop's test the line of the body's last statement. A branch beside the loop then has the
// loop's own, just above the body.
LoopPlace place_of(const format::Loop& loop, const Branches& branches, uint32_t outer_line, symbols::Names& names) {
    constexpr uint32_t max_lines_above = 2;
    LoopPlace test = place_among(branches.tests, names);
    if (branches.neighbours.empty()) return test;
    const symbols::Frame body = names.at(loop.address).front();
    if (body.function != test.frames.front().function || body.line > test.frames.front().line) return test;
    for (const uint64_t address : branches.neighbours) {
        LoopPlace beside{address, names.at(address)};
        const symbols::Frame& frame = beside.frames.front();
        if (frame.function != body.function || frame.line == outer_line) continue;
        if (frame.line == body.line) break;
        if (frame.line < body.line && frame.line + max_lines_above >= body.line) return beside;
    }
    return test;
}

// By the binary and the address that is called: the places among the hot functions, each with a loop.
using Callers = std::map<std::pair<uint32_t, uint64_t>, std::set<std::pair<size_t, uint32_t>>>;

// A function that only calls MPI-IO may take long, and yet be in no sample's stack.
void add_unsampled_callees(const std::vector<Candidate>& candidates, const Callers& callers,
                           std::vector<HotFunction>& hot) {
    for (const Candidate& candidate : candidates) {
        const auto found = callers.find({candidate.binary, candidate.bounds.first});
        if (candidate.weight.total != 0 || found == callers.end() || found->second.size() != 1) continue;
        const auto [caller, loop] = *found->second.begin();
        if (loop == 0) continue;
        for (const Sampled& place : candidate.sampled) {
            hot[caller].decoded.locations.push_back(place.location);
            hot[caller].decoded.innermost_loops.push_back(loop);
        }
    }
}

}  // namespace

std::vector<HotFunction> decode_hot_functions(std::span<const Weighed> locations, int64_t all, uint32_t sve_bits) {
    constexpr int64_t one_part_in = 2000;
    constexpr uint64_t cost_of_any = 512;  // as if it were so many bytes longer
    uint64_t bytes_left = 1'000'000;
    std::vector<HotFunction> hot;
    Callers callers;
    const std::vector<Candidate> candidates = candidates_among(locations);
    for (const Candidate& candidate : candidates) {
        const auto [start, end] = candidate.bounds;
        if (candidate.heat() <= all / one_part_in || bytes_left < cost_of_any) break;
        if (end - start > bytes_left - cost_of_any) continue;
        bytes_left -= end - start + cost_of_any;
        symbols::Names& names = *candidate.names;
        const auto read = [&](uint64_t address, size_t size) { return names.bytes_at(address, size); };
        Description description = describe(decode({names.machine(), sve_bits}, start, end, read), candidate.sampled);
        if (description.function.locations.empty()) continue;
        for (const auto& [callee, loop] : description.calls)
            callers[{candidate.binary, callee}].emplace(hot.size(), loop);
        hot.push_back({candidate.binary, std::move(description.function)});
        std::vector<LoopPlace>& places = hot.back().places;
        for (const format::Loop& loop : hot.back().decoded.loops) {
            const uint32_t outer_line = loop.parent == 0 ? 0 : places[loop.parent - 1].frames.front().line;
            places.push_back(place_of(loop, description.branches[places.size()], outer_line, names));
        }
    }
    add_unsampled_callees(candidates, callers, hot);
    return hot;
}

}  // namespace parscope::loops
