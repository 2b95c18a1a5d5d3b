#include "store/model/later_names.hpp"

#include <fmt/core.h>

#include <mutex>

#include "record/symbols/symbols.hpp"

namespace parscope::model {
namespace {

bool is_stand_in(const std::string& function, const std::string& module) {
    return function.starts_with(module + "+0x") || function.starts_with(module + " (");
}

struct Described {
    bool wants_debug_file(const format::Binary& binary) const {
        return !locations.empty() && !has_lines && !binary.build_id.empty();
    }

    std::vector<size_t> locations;
    bool has_lines = false;
    bool lacks_names = false;
};

std::vector<Described> describe_binaries(const Code& code) {
    std::vector<Described> binaries(code.binaries.size());
    for (size_t number = 0; number < code.locations.size(); number++) {
        const Location& location = code.locations[number];
        if (location.places.empty()) continue;
        Described& binary = binaries[location.binary];
        const std::string& name = code.name_of(location.places.back().function);
        binary.locations.push_back(number);
        binary.has_lines |= location.places.front().line != 0;
        binary.lacks_names |= !name.ends_with(" (PLT)") && is_stand_in(name, code.module_name(location.binary));
    }
    return binaries;
}

std::string look_for(const NameSource& source) {
    std::error_code error;
    if (source.kind == NameSource::binary)
        return std::to_string(std::filesystem::last_write_time(source.path, error).time_since_epoch().count());
    const auto names = symbols::Names::from_debug_file({source.path, source.build_id},
                                                       source.kind == NameSource::debug_file_for_names);
    if (!names) return {};
    return fmt::format("{} {} {}", names->debug_path(), std::filesystem::file_size(names->debug_path(), error),
                       std::filesystem::exists(source.path, error));
}

std::vector<Place> places_of(Code& code, const std::vector<symbols::Frame>& frames, uint32_t binary) {
    std::vector<Place> places;
    places.reserve(frames.size());
    for (const symbols::Frame& frame : frames)
        places.push_back({code.add_function(frame.function, binary), code.add_file(frame.file), frame.line});
    return places;
}

}  // namespace

BinariesHere::BinariesHere() {
    static std::mutex mutex;
    lock_ = std::unique_lock(mutex);
}

symbols::Names& BinariesHere::names_of(const format::Binary& binary) const {
    static std::map<std::tuple<std::string, std::string, uint64_t, int64_t>, std::optional<symbols::Names>> opened;
    std::optional<symbols::Names>& names = opened[{binary.path, binary.build_id, binary.size, binary.modified_ns}];
    return names ? *names
                 : names.emplace(symbols::Binary{binary.path, binary.build_id, binary.size, binary.modified_ns});
}

void add_missing_names(Code& code) {
    const BinariesHere here;
    for (Location& location : code.locations) {
        if (!location.places.empty() || location.binary == 0) continue;
        const format::Binary& binary = code.binaries[location.binary];
        if (binary.kind != schema::CodeKind::native) continue;
        symbols::Names& names = here.names_of(binary);
        const std::vector<symbols::Frame> frames = names.at(location.address);
        if (names.state() == symbols::Names::State::found) location.places = places_of(code, frames, location.binary);
    }
}

std::vector<uint32_t> add_later_names(Code& code) {
    const std::vector<Described> binaries = describe_binaries(code);
    // A live view reads its run again and again, and a debug file may take seconds.
    static std::mutex mutex;
    static std::map<std::pair<std::string, std::string>, std::unique_ptr<symbols::Names>> found;
    const std::lock_guard lock(mutex);
    std::vector<uint32_t> gained;
    for (uint32_t number = 1; number < binaries.size(); number++) {
        const format::Binary& binary = code.binaries[number];
        if (!binaries[number].wants_debug_file(binary)) continue;
        std::unique_ptr<symbols::Names>& names = found[{binary.path, binary.build_id}];
        if (!names)
            names = symbols::Names::from_debug_file({binary.path, binary.build_id}, binaries[number].lacks_names);
        if (!names) continue;
        const std::string module = code.module_name(number);
        bool has_gained = false;
        for (const size_t place : binaries[number].locations) {
            Location* const location = &code.locations[place];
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

std::vector<NameSource> name_sources_of(const Run& run) {
    if (run.job.imported) return {};
    const bool is_all_named = run.unnamed_locations == 0 && std::ranges::all_of(run.segments, &Segment::has_ended);
    const std::vector<Described> binaries = describe_binaries(run.code);
    std::vector<NameSource> sources;
    for (uint32_t number = 1; number < binaries.size(); number++) {
        const format::Binary& binary = run.code.binaries[number];
        const bool has_gained = std::ranges::count(run.named_later, number) != 0;
        if (!is_all_named) sources.push_back({NameSource::binary, binary.path, binary.build_id});
        if (has_gained || binaries[number].wants_debug_file(binary))
            sources.push_back({has_gained || binaries[number].lacks_names ? NameSource::debug_file_for_names
                                                                          : NameSource::debug_file_for_lines,
                               binary.path, binary.build_id});
    }
    return sources;
}

std::string state_of(const NameSource& source) {
    static std::mutex mutex;
    static std::map<NameSource, std::string> known;
    const std::lock_guard lock(mutex);
    const auto [entry, is_new] = known.try_emplace(source);
    if (is_new) entry->second = look_for(source);
    return entry->second;
}

}  // namespace parscope::model
