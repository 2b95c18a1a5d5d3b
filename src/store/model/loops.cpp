#include "store/model/loops.hpp"

#include <set>

#include "record/loops/hot_functions.hpp"
#include "store/model/later_names.hpp"

namespace parscope::model {
namespace {

class LoopNumbering {
public:
    explicit LoopNumbering(const Code& code) : code_(code) { loops.locations.resize(code.locations.size()); }

    // `frame_of` says where each of its loops is in the source. Nothing in a stored function is trusted.
    void add(const format::DecodedFunction& function, const std::function<symbols::Frame(size_t)>& frame_of) {
        if (function.locations.empty()) return;
        const Location& any = code_.locations[function.locations.front()];
        std::vector<uint32_t> numbers{0};
        const auto number_of = [&](uint32_t own) { return own < numbers.size() ? numbers[own] : 0; };
        for (format::Loop loop : function.loops) {
            loop.parent = number_of(loop.parent);
            const auto [known, is_new] =
                numbers_.try_emplace({any.binary, loop.address, loop.parent}, loops.all.size());
            if (is_new) {
                const symbols::Frame frame = frame_of(numbers.size() - 1);
                loops.all.push_back(
                    {loop, any.binary, any.places.back().function, frame.function, frame.file, frame.line});
            }
            numbers.push_back(known->second);
        }
        for (size_t i = 0; i < std::min(function.locations.size(), function.innermost_loops.size()); i++) {
            Decoding& decoding = loops.locations[function.locations[i]];
            const uint32_t loop = number_of(function.innermost_loops[i]);
            if (code_.locations[function.locations[i]].places.back().function != any.places.back().function) {
                decoding.calling_loop = loop;
                continue;
            }
            decoding = {.is_known = true,
                        .is_unoptimised = function.is_unoptimised,
                        .instruction_set = function.instruction_set,
                        .loop = loop};
        }
        for (const uint32_t location : function.after_loads) loops.locations[location].follows_load = true;
    }

    Loops loops;

private:
    const Code& code_;
    std::map<std::tuple<uint32_t, uint64_t, uint32_t>, uint32_t> numbers_;  // by binary, address and parent
};

std::vector<loops::HotFunction> decode_here(const Run& run, const LocationWeights& weights) {
    const Code& code = run.code;
    const BinariesHere here;
    std::vector<loops::Weighed> sampled;
    for (uint32_t number = 1; number < code.locations.size(); number++) {
        const Location& location = code.locations[number];
        const format::Binary& binary = code.binaries[location.binary];
        if (location.is_decoded || location.binary == 0 || binary.kind != schema::CodeKind::native) continue;
        sampled.push_back({{LocationId(number), location.address},
                           location.binary,
                           &here.names_of(binary),
                           {weights.self[number], weights.total[number]}});
    }
    std::set<uint32_t> sve_bits;
    for (const Segment& segment : run.segments) sve_bits.insert(segment.node.sve_bits);
    return loops::decode_hot_functions(sampled, weights.all, sve_bits.size() == 1 ? *sve_bits.begin() : 0);
}

}  // namespace

Loops loops_of(const Run& run, const std::function<LocationWeights()>& weigh) {
    const Code& code = run.code;
    LoopNumbering numbering(code);
    for (const format::DecodedFunction& function : code.decoded)
        numbering.add(function, [&](size_t loop) {
            const Place& place = code.locations[function.loops[loop].location].places.front();
            return symbols::Frame{code.name_of(place.function), code.files[place.file], place.line};
        });
    if (!run.job.imported && (code.decoded.empty() || !std::ranges::all_of(run.segments, &Segment::has_ended)))
        for (const loops::HotFunction& function : decode_here(run, weigh()))
            numbering.add(function.decoded, [&](size_t loop) { return function.places[loop].frames.front(); });
    return std::move(numbering.loops);
}

}  // namespace parscope::model
