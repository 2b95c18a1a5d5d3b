// Which messages and collective operations have all their sides in a trace. Other tools join the sides by their order,
// so one that lacks a side would make them join all later ones wrongly.
#pragma once

#include <set>

#include "report/export/slices.hpp"

namespace parscope::exporting {

struct CommunicatorUse {
    std::set<Rank> ranks;         // that are known to be in it
    std::map<Rank, Rank> places;  // where a scan has told a rank's own number
    int32_t members = 0;          // if a collective operation has told that
};

class Partners {
public:
    explicit Partners(const TraceScope& scope);

    bool is_whole(const model::Process& process, const format::Part& part) const;

    // The same on all its sides, and never 0.
    static uint64_t identity(const model::Process& process, const format::Part& part);

    std::map<std::pair<int, uint64_t>, CommunicatorUse> communicators;  // by world and identity

private:
    // Runs of consecutive numbers, so that a whole log needs one.
    class Numbers {
    public:
        void add(uint32_t number);
        void keep_only(const Numbers& other);
        bool has(uint32_t number) const;

    private:
        std::vector<std::pair<uint32_t, uint32_t>> runs_;  // first and last, in order
    };

    struct Channel {
        Numbers sent;
        Numbers received;
    };

    struct Gathering {
        Numbers entered;  // by all ranks so far
        int32_t ranks = 0;
    };

    void add_process(const model::Process& process);

    std::unordered_map<uint64_t, Channel> channels_;
    std::unordered_map<uint64_t, Gathering> gatherings_;
    std::set<std::pair<uint64_t, Nanoseconds>> cancelled_;  // sends, by sequence and time of posting
};

}  // namespace parscope::exporting
