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

}  // namespace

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
            std::vector<Place> places;
            places.reserve(frames.size());
            for (const symbols::Frame& frame : frames)
                places.push_back({code.add_function(frame.function, number), code.add_file(frame.file), frame.line});
            has_gained |= places != location->places;
            location->places = std::move(places);
        }
        if (has_gained) gained.push_back(number);
    }
    return gained;
}

}  // namespace parscope::model
