// Numbers the code that a node's processes have in common: binaries, locations in them, stacks and call sites; and
// their record types.
#pragma once

#include <map>

#include "record/collector/container.hpp"
#include "record/collector/hot_code.hpp"
#include "record/collector/stack_table.hpp"
#include "record/collector/symbolizer.hpp"
#include "store/format/messages.hpp"

namespace parscope::collector {

class InternTables {
public:
    // Between these two, a process's binaries are looked for in its container, if it has one.
    void add_process(int pid);
    void remove_process(int pid) { containers_.erase(pid); }

    // Nothing for a process that has no container.
    std::optional<Descriptor> in_container(int pid, const std::string& path) const;

    // `pid` is a process that has it loaded, through which a file can be reached that has been replaced since.
    uint32_t binary(const format::Binary& described, int pid);
    LocationId location(uint32_t binary, uint64_t address);
    LocationId named_location(schema::CodeKind kind, const std::string& module,
                              const std::vector<symbols::Frame>& frames);
    // One whose names the symbolizer is told later. `hash` tells it from all others.
    LocationId awaited_location(schema::CodeKind kind, const std::string& module, uint64_t hash);
    StackTable& stacks() { return stacks_; }
    SiteId site(const format::Site& described);

    // A sample's frames, from the outermost on, and the MPI call that it was in, or 0.
    void weigh(std::span<const LocationId> frames, int64_t weight, SiteId call);

    // Has the symbolizer's thread decode the hot functions, after it has named all.
    void decode_hot_code();

    // 0 if that is no record type's signature, or for the second, if it is not known yet.
    uint32_t record_type(std::string_view signature);
    uint32_t known_record_type(std::string_view signature) const;
    const format::Form& described_type(uint32_t number) const { return record_types_[number]; }

    // An Update with all that was numbered and named since the last `commit`.
    format::Update definitions();
    void commit() { new_ = {}; }

    Symbolizer& symbolizer() { return symbolizer_; }

    // Binaries that were gone or rebuilt before they could be opened.
    uint64_t unreadable_binaries() const { return unreadable_binaries_; }

private:
    std::pair<LocationId, bool> number_location(uint32_t binary, uint64_t address);
    LocationId gap_in_stack();

    format::Update new_;
    std::map<int, Container> containers_;
    std::map<std::tuple<std::string, std::string, uint64_t, int64_t>, uint32_t> binaries_;
    std::vector<std::shared_ptr<symbols::Names>> names_;
    Numbering locations_;
    StackTable stacks_{new_, [this] { return gap_in_stack(); }};
    std::map<std::tuple<std::string, LocationId, std::string>, SiteId> sites_;
    std::map<std::string, uint32_t, std::less<>> type_numbers_;
    std::deque<format::Form> record_types_{1};
    uint64_t unreadable_binaries_ = 0;
    std::vector<LocationId> callers_{0};  // by site
    HotCode hot_code_;
    Symbolizer symbolizer_;
};

}  // namespace parscope::collector
