// A process's counters, and how far they have grown since they were last put into the log.
#pragma once

#include <array>
#include <map>

#include "store/format/messages.hpp"

namespace parscope::collector {

class CounterTable {
public:
    using Values = std::array<uint64_t, format::growth_width - 1>;

    uint32_t number_of(const format::Cell& described);
    void add(uint32_t number, size_t value, uint64_t growth) { growth_[number][value] += growth; }

    void copy_to(format::ProcessUpdate& update) const;
    void commit();

private:
    std::map<std::tuple<schema::Counted, uint32_t, uint32_t, int32_t>, uint32_t> numbers_;
    std::vector<format::Cell> new_;
    std::vector<Values> growth_;
};

}  // namespace parscope::collector
