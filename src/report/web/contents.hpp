// The tables of a run, in the parts that the pages load.
#pragma once

#include <array>

#include "analysis/analysis.hpp"
#include "report/web/long_tables.hpp"

namespace parscope::web {

enum class Part : uint8_t {
    quick,   // what needs neither the log nor the samples, and so can be renewed often
    tables,  // most others
    code,    // call trees, lines and source
    ranks,   // by rank and by node
    timeline
};
inline constexpr std::array all_parts = {Part::quick, Part::tables, Part::code, Part::ranks, Part::timeline};

struct Limits {
    size_t rows = 0;  // of a table; those that are drawn, or split by rank, may have several times as many
    bool has_source = true;
    WholeTables* wholes = nullptr;           // gets those that are cut
    std::vector<std::pair<int, int>> ranks;  // as in a query
};

// By name: each table's description, its page and the parts that hold it, and the table with each rule's evidence.
Json declared_tables();
Json declared_rules();

// The first and last rank of each of at most 16 groups. None if there is one rank.
std::vector<std::pair<Rank, Rank>> rank_groups(const analysis::Query& query);

// Not for the timeline.
Json contents_of(Part part, const analysis::Analysis& analysis, const Limits& limits);

const char* name_of(Part part);

}  // namespace parscope::web
