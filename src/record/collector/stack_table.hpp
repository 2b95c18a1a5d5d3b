// A node's stacks, as a tree of bounded size. In a search or a sort nearly every sample has a stack of its own, so once
// the tree is large, a stack that is seen for the first time is folded:
//
//     main a b a c b a d leaf    becomes    main a * b * c * d leaf
//
// Between the first and the last frame that recur, each location stays once, and `*` stands for the calls between them.
// So the time of each function and line, with or without its callees, is as it was, and no call is made up. Where the
// tree has no room for that either, only the innermost frame stays.
#pragma once

#include <functional>
#include <span>

#include "record/collector/numbering.hpp"
#include "store/format/messages.hpp"

namespace parscope::collector {

class StackTable {
public:
    // New stacks are defined in `definitions`. `gap` gives the location for `*`.
    StackTable(format::Update& definitions, std::function<LocationId()> gap)
        : definitions_(definitions), gap_(std::move(gap)) {}

    // One more frame, whatever the size.
    StackId extend(StackId parent, LocationId location);

    struct Found {
        StackId stack;
        bool has_callers = true;
    };

    // A sample's. The outermost frame comes first.
    Found find(std::span<const LocationId> frames);

    uint64_t folded_samples() const { return folded_samples_; }

private:
    // The sizes of the tree up to which a stack is added, the first time and a later one.
    struct Room {
        size_t at_first;
        size_t later;
    };

    std::optional<StackId> admit(std::span<const LocationId> frames, Room room);
    bool was_seen(std::span<const LocationId> frames);
    std::vector<LocationId> folded(std::span<const LocationId> frames);

    format::Update& definitions_;
    std::function<LocationId()> gap_;
    Numbering numbers_;
    std::vector<std::pair<LocationId, StackId>> last_;  // the next stack mostly begins as this one does
    std::vector<uint32_t> seen_;                        // hashes of stacks that were refused, each until another comes
    std::vector<uint8_t> occurrences_;                  // by location, while a stack is folded
    uint64_t folded_samples_ = 0;
};

}  // namespace parscope::collector
