// The things that a process or a node keeps figures about: files, regions, allocations and so on. docs/entries.md lists
// the subjects.
#pragma once

#include "store/model/code.hpp"

namespace parscope::model {

// An entry's figures, by name. Times are nanoseconds, and moments are the run's. One that the run lacks is 0.
struct Figures {
    const format::Form* form = nullptr;
    std::vector<double> values;

    double operator[](std::string_view name) const;

    // Nothing if it was never set.
    std::optional<Nanoseconds> moment(std::string_view name) const;
};

// What the sums gained between two of a node's readings, and the other figures as they were at the second.
struct Change : Figures {
    Nanoseconds from = 0;
    Nanoseconds to = 0;
};

// What its sums gained in the run's range, and its other figures at the end of that.
struct Entry : Figures {
    uint32_t number = 0;  // from 1, in the order in which they were made
    uint32_t parent = 0;  // less than its own number
    std::optional<uint32_t> thread;
    LocationId location = 0;
    std::vector<std::string> texts;
    bool is_current = true;       // else the process has since run another program, by `exec`
    Figures before;               // as they stood when the range began
    std::vector<Change> history;  // where its form asks for that; a reading that changed nothing has none

    bool is(std::string_view subject) const { return form->subject == subject; }
    const std::string& text(std::string_view name) const;
    const std::string& label(uint32_t place) const;
};

struct Ledger {
    std::vector<Entry> entries;  // those made by the end of the range

    const Entry* find(uint32_t number) const { return number - 1 < entries.size() ? &entries[number - 1] : nullptr; }
    std::vector<const Entry*> of(std::string_view subject) const;
};

}  // namespace parscope::model
