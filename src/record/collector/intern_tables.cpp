#include "record/collector/intern_tables.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <utility>

#include "record/channel/hash.hpp"
#include "store/format/names.hpp"
#include "store/format/signature.hpp"

namespace parscope::collector {
namespace {

constexpr int address_bits = 48;
constexpr size_t max_binaries = (1U << 16) - 1;

// The program's own file stays within reach after it is deleted.
std::string path_if_program(int pid, const std::string& path) {
    const std::string program = fmt::format("/proc/{}/exe", pid);
    std::error_code error;
    const std::string target = std::filesystem::read_symlink(program, error);
    return target == path || target == path + " (deleted)" ? program : "";
}

}  // namespace

void InternTables::add_process(int pid) {
    if (std::optional<Container> container = Container::of(pid)) containers_.emplace(pid, std::move(*container));
}

std::optional<Descriptor> InternTables::in_container(int pid, const std::string& path) const {
    const auto container = containers_.find(pid);
    return container != containers_.end() ? std::optional(container->second.find(path)) : std::nullopt;
}

uint32_t InternTables::binary(const format::Binary& described, int pid) {
    if (binaries_.size() >= max_binaries) return 0;
    const auto [known, is_new] = binaries_.try_emplace(
        {described.path, described.build_id, described.size, described.modified_ns}, binaries_.size() + 1);
    if (is_new) {
        new_.binaries.push_back(described);
        if (described.kind != schema::CodeKind::native) {
            names_.emplace_back();
            return known->second;
        }
        const Descriptor inside = in_container(pid, described.path).value_or(Descriptor());
        const std::string program = path_if_program(pid, described.path);
        names_.push_back(std::make_shared<symbols::Names>(
            symbols::Binary{described.path, described.build_id, described.size, described.modified_ns},
            program.empty() && inside ? path_of(inside) : program));
        names_.back()->keep_open();
        const symbols::Names::State state = names_.back()->state();
        if (state == symbols::Names::State::missing || state == symbols::Names::State::changed) unreadable_binaries_++;
    }
    return known->second;
}

std::pair<LocationId, bool> InternTables::number_location(uint32_t binary, uint64_t address) {
    const auto [number, is_new] = locations_.add(uint64_t{binary} << address_bits | address);
    if (is_new) {
        new_.location_binaries.push_back(binary);
        new_.location_addresses.push_back(address);
    }
    return {LocationId(number), is_new};
}

LocationId InternTables::location(uint32_t binary, uint64_t address) {
    if (binary == 0) return 0;
    const auto [location, is_new] = number_location(binary, address);
    if (is_new && names_[binary - 1]) {
        symbolizer_.ask(location, names_[binary - 1], address);
        hot_code_.add({{location, address}, binary, names_[binary - 1].get()});
    }
    return location;
}

// Its address is the same on every node.
LocationId InternTables::named_location(schema::CodeKind kind, const std::string& module,
                                        const std::vector<symbols::Frame>& frames) {
    uint64_t hash = 0;
    for (const symbols::Frame& frame : frames)
        hash = channel::mix_text(channel::mix_text(hash + frame.line, frame.function.c_str()), frame.file.c_str());
    const size_t known = locations_.size();
    const LocationId id = awaited_location(kind, module, hash);
    if (locations_.size() != known) symbolizer_.tell(id, frames);
    return id;
}

LocationId InternTables::awaited_location(schema::CodeKind kind, const std::string& module, uint64_t hash) {
    return location(binary({.path = module, .kind = kind}, 0), hash >> (64 - address_bits));
}

LocationId InternTables::gap_in_stack() {
    const auto [location, is_new] = number_location(0, 1);
    if (is_new) symbolizer_.tell(location, {{format::folded_frames}});
    return location;
}

SiteId InternTables::site(const format::Site& described) {
    const auto [known, is_new] =
        sites_.try_emplace({described.function, described.location, described.method}, sites_.size() + 1);
    if (is_new) {
        new_.sites.push_back(described);
        callers_.push_back(described.location);
    }
    return known->second;
}

// What MPI does inside a call is no code of the program's.
void InternTables::weigh(std::span<const LocationId> frames, int64_t weight, SiteId call) {
    const auto caller = std::ranges::find(frames, callers_[call]);
    if (call != 0) frames = frames.first(caller == frames.end() ? 0 : caller - frames.begin() + 1);
    hot_code_.weigh(frames, weight, call == 0);
}

void InternTables::decode_hot_code() {
    symbolizer_.name_all();
    hot_code_.decode(symbolizer_.queue());
}

uint32_t InternTables::known_record_type(std::string_view signature) const {
    const auto known = type_numbers_.find(signature);
    return known == type_numbers_.end() ? 0 : known->second;
}

uint32_t InternTables::record_type(std::string_view signature) {
    if (const uint32_t known = known_record_type(signature)) return known;
    const std::optional<format::Form> parsed = format::parse_signature(signature);
    if (!parsed) return 0;
    record_types_.push_back(*parsed);
    new_.forms.push_back(*parsed);
    return type_numbers_[std::string(signature)] = record_types_.size() - 1;
}

format::Update InternTables::definitions() {
    for (loops::HotFunction& function : hot_code_.take()) {
        for (size_t i = 0; i < function.places.size(); i++) {
            const auto [location, is_new] = number_location(function.binary, function.places[i].address);
            if (is_new) symbolizer_.tell(location, std::move(function.places[i].frames));
            function.decoded.loops[i].location = location;
        }
        new_.decoded.push_back(std::move(function.decoded));
    }
    symbolizer_.take(new_.names);
    return new_;
}

}  // namespace parscope::collector
