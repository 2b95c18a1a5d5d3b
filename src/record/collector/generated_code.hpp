// Names the code that one process has generated, from its copies of registered objects and from its perf map. Both go
// with the process, so this cannot be put off as a binary's names can.
#pragma once

#include <map>
#include <unordered_map>

#include "record/collector/intern_tables.hpp"
#include "record/collector/mapping.hpp"
#include "record/symbols/generated_object.hpp"
#include "record/symbols/perf_map.hpp"

namespace parscope::collector {

class GeneratedCode {
public:
    GeneratedCode(const Mapping& mapping, int pid, InternTables& intern_tables)
        : mapping_(mapping), pid_(pid), intern_tables_(intern_tables) {}

    void add(const channel::ObjectRecord& record) { sections_[record.section] = record; }
    void add(const channel::PerfMapRecord& record);

    // Of an address in `registered_module`.
    LocationId registered_location(channel::CodeAddress address);

    // Of one in no module, as it was at `time`. It is named later if the perf map does not have it yet.
    LocationId mapped_location(uint64_t address, Ticks time);

    // Names those that the map has gained. Once the process is gone, the others are called unknown.
    void name_awaited(bool is_last);

private:
    struct Mapped {
        uint64_t map_size;
        LocationId location;
    };

    LocationId named(const std::vector<symbols::Frame>& frames);
    void read_map();

    const Mapping& mapping_;
    int pid_;
    InternTables& intern_tables_;

    std::unordered_map<uint32_t, channel::ObjectRecord> sections_;
    std::unordered_map<channel::Offset, std::unique_ptr<symbols::Names>> objects_;
    std::unordered_map<channel::CodeAddress, LocationId> registered_;
    symbols::LoopNames loops_;

    std::string map_path_;
    symbols::PerfMap map_;
    bool is_map_behind_ = false;
    std::map<Ticks, uint64_t> map_sizes_;  // from each of these times on
    std::unordered_map<uint64_t, Mapped> mapped_;
    std::unordered_map<uint64_t, LocationId> awaited_;
};

}  // namespace parscope::collector
