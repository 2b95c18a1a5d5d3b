// The regions of all a run's threads, laid over each other.
#pragma once

#include <set>

#include "analysis/analysis.hpp"
#include "schema/regions.hpp"

namespace parscope::analysis {

using RegionRow = model::Row<schema::Region>;

struct SourcePlace {
    std::string file;
    uint32_t line = 0;
    std::string function;  // known only where the place was found by its address

    // "solver.c:12", or else "assemble", or else nothing.
    std::string format() const;
};

struct Region {
    uint32_t parent = 0;  // less than its own number
    int64_t depth = -1;
    std::string name;
    std::string path;
    std::string kind;
    SourcePlace place;
    std::string colour;
    Nanoseconds first = model::never;
    std::vector<uint32_t> children;
};

class Hierarchy {
public:
    explicit Hierarchy(const Run& run);

    // Of one thread's region. For one that was guessed wrong to be a state of MPE's, that of its parent.
    uint32_t number_of(const model::Series& series) const;
    bool is_guessed_wrong(const model::Series& series) const { return guessed_wrong_.contains(&series); }

    // Where the program made the call that a region or an unbalanced call is about.
    template <class Record>
    SourcePlace place_of(const model::Row<Record>& call) const {
        return call.file.empty() ? caller_of(call)
                                 : SourcePlace{call.file, static_cast<uint32_t>(call.line.value_or(0))};
    }

    // The text itself, unless it stands for an event of MPE's that some rank has described.
    const std::string& described(const std::string& text) const;

    // `colour`, `link` or `role`, as the program last gave it. Empty if it gave none.
    std::string property(const std::string& region, const std::string& name) const;

    bool has_guessed_wrong() const { return !guessed_wrong_.empty(); }

    std::vector<Region> regions{1};  // the first is the root, which is none

private:
    struct MpeEvent {
        const model::Row<schema::MpeEvents>* description = nullptr;
        bool can_be_guessed = false;  // to begin a state
    };

    void read_descriptions(const Process& process);
    void add_regions(const Process& process);
    Region describe(const RegionRow& own) const;
    SourcePlace caller_of(const model::Series& series) const;

    const Run& run_;
    std::unordered_map<const model::Series*, uint32_t> numbers_;
    std::set<const model::Series*> guessed_wrong_;
    std::multimap<const model::Series*, LocationId> callers_;
    std::map<std::string, MpeEvent> mpe_events_;
    std::map<std::pair<std::string, std::string>, const model::Row<schema::RegionStyle>*> properties_;
    std::map<std::tuple<uint32_t, std::string, std::string, std::string, uint32_t>, uint32_t> by_identity_;
};

// What the program did wrong, each with its place, such as "parscope_end at solver.c:12 had no region to end".
std::vector<std::string> unbalanced_regions(const Query& query);

}  // namespace parscope::analysis
