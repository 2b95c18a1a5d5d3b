#include "store/model/later_names.hpp"

#include <mutex>

#include "record/symbols/symbols.hpp"

namespace parscope::model {
namespace {

bool is_stand_in(const std::string& function, const std::string& module) {
    return function.starts_with(module + "+0x") || function.starts_with(module + " (");
}

struct Described {
    std::vector<Location*> locations;
    bool has_lines = false;
    bool lacks_names = false;
};

std::vector<Place> places_of(Code& code, const std::vector<symbols::Frame>& frames, uint32_t binary) {
    std::vector<Place> places;
    places.reserve(frames.size());
    for (const symbols::Frame& frame : frames)
        places.push_back({code.add_function(frame.function, binary), code.add_file(frame.file), frame.line});
    return places;
}

}  // namespace

void add_missing_names(Code& code) {
    // A live view reads its run again and again.
    static std::mutex mutex;
    static std::map<std::tuple<std::string, std::string, uint64_t, int64_t>, std::optional<symbols::Names>> opened;
    const std::lock_guard lock(mutex);
    for (Location& location : code.locations) {
        if (!location.places.empty() || location.binary == 0) continue;
        const format::Binary& binary = code.binaries[location.binary];
        if (binary.kind != schema::CodeKind::native) continue;
        std::optional<symbols::Names>& names = opened[{binary.path, binary.build_id, binary.size, binary.modified_ns}];
        if (!names) names.emplace(symbols::Binary{binary.path, binary.build_id, binary.size, binary.modified_ns});
        const std::vector<symbols::Frame> frames = names->at(location.address);
        if (names->state() == symbols::Names::State::found) location.places = places_of(code, frames, location.binary);
    }
}

std::vector<uint32_t> add_later_names(Code& code) {
    std::vector<Described> binaries(code.binaries.size());
    for (Location& location : code.locations) {
        if (location.places.empty()) continue;
        Described& binary = binaries[location.binary];
        const std::string& name = code.name_of(location.places.back().function);
        binary.locations.push_back(&location);
        binary.has_lines |= location.places.front().line != 0;
        binary.lacks_names |= !name.ends_with(" (PLT)") && is_stand_in(name, code.module_name(location.binary));
    }
    // A live view reads its run again and again, and a debug file may take seconds.
    static std::mutex mutex;
    static std::map<std::pair<std::string, std::string>, std::unique_ptr<symbols::Names>> found;
    const std::lock_guard lock(mutex);
    std::vector<uint32_t> gained;
    for (uint32_t number = 1; number < binaries.size(); number++) {
        const format::Binary& binary = code.binaries[number];
        if (binaries[number].locations.empty() || binaries[number].has_lines || binary.build_id.empty()) continue;
        std::unique_ptr<symbols::Names>& names = found[{binary.path, binary.build_id}];
        if (!names)
            names = symbols::Names::from_debug_file({binary.path, binary.build_id}, binaries[number].lacks_names);
        if (!names) continue;
        const std::string module = code.module_name(number);
        bool has_gained = false;
        for (Location* location : binaries[number].locations) {
            const std::vector<symbols::Frame> frames = names->at(location->address);
            if (is_stand_in(frames.back().function, module)) continue;
            std::vector<Place> places = places_of(code, frames, number);
            has_gained |= places != location->places;
            location->places = std::move(places);
        }
        if (has_gained) gained.push_back(number);
    }
    return gained;
}

}  // namespace parscope::model
