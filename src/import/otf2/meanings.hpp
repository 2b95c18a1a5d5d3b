// What an archive's regions and calling contexts are in the run that is made from it.
#pragma once

#include "import/builder/builder.hpp"
#include "import/otf2/archive.hpp"

namespace parscope::importing::otf2 {

struct RegionMeaning {
    enum Kind : uint8_t { nothing, region, call };

    Kind kind = nothing;
    RegionId id{};
    MpiFunctionId function{};  // none for calls that were not logged
    bool is_poll = false;
    bool is_probe = false;
    bool has_partners = false;  // it is point-to-point, and may wait
    bool writes_file = false;
    bool reads_file = false;
};

class Meanings {
public:
    Meanings(const Archive& archive, RunBuilder& run);

    // These throw for one that is not defined.
    const RegionMeaning& of_region(OTF2_RegionRef region);
    LocationId place(OTF2_CallingContextRef id);
    StackId stack(OTF2_CallingContextRef id);

    // Nothing for another sampler than the first, since weights of two kinds cannot be added.
    std::optional<int64_t> weight_of(OTF2_InterruptGeneratorRef id);

private:
    const Definitions::Region& definition_of(OTF2_RegionRef region) const;
    std::string name_of(const Definitions::Region& region) const;
    RegionMeaning describe(const Definitions::Region& region);

    const Archive& archive_;
    RunBuilder& run_;
    bool marks_mpi_ = false;  // by its paradigm
    std::unordered_map<OTF2_RegionRef, RegionMeaning> regions_;
    std::unordered_map<OTF2_CallingContextRef, LocationId> places_;
    std::unordered_map<OTF2_CallingContextRef, StackId> stacks_;
    std::optional<OTF2_InterruptGeneratorRef> sampler_;
};

}  // namespace parscope::importing::otf2
