#include "record/collector/intern_tables.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <iterator>
#include <sstream>
#include <utility>

#include "record/channel/form.hpp"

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

std::optional<format::Form> parse_form(std::string_view text) {
    constexpr std::array<std::string_view, 7> kinds = {"count",  "duration", "amount", "level",
                                                       "length", "moment",   "real"};
    enum { subject, texts, labels, kept, figures, count };
    std::array<std::vector<std::string>, count> parts;
    std::istringstream all{std::string(text)};
    for (std::vector<std::string>& words : parts) {
        std::string part;
        std::getline(all, part, '|');
        std::istringstream in(part);
        words.assign(std::istream_iterator<std::string>(in), {});
    }
    if (parts[subject].size() != 1 || parts[kept].size() != 1 || parts[figures].size() > 2 * channel::max_figures)
        return std::nullopt;
    format::Form form{parts[subject][0], parts[texts], parts[labels], {}, {}, parts[kept][0] == "history"};
    for (size_t i = 0; i + 1 < parts[figures].size(); i += 2) {
        form.kinds.push_back(
            static_cast<schema::FigureKind>(std::ranges::find(kinds, parts[figures][i]) - kinds.begin()));
        form.figures.push_back(parts[figures][i + 1]);
    }
    return form;
}

}  // namespace

void Catalogue::meet(int pid) {
    if (std::optional<Container> container = Container::of(pid)) containers_.emplace(pid, std::move(*container));
}

uint32_t Catalogue::binary(const format::Binary& described, int pid) {
    if (binaries_.size() >= max_binaries) return 0;
    const auto [entry, is_new] = binaries_.try_emplace(
        {described.path, described.build_id, described.size, described.modified_ns}, binaries_.size() + 1);
    if (is_new) {
        new_.binaries.push_back(described);
        const auto container = containers_.find(pid);
        const Descriptor inside =
            container != containers_.end() ? container->second.find(described.path) : Descriptor();
        const std::string program = path_if_program(pid, described.path);
        names_.push_back(std::make_shared<symbols::Names>(
            symbols::Binary{described.path, described.build_id, described.size, described.modified_ns},
            program.empty() && inside ? path_of(inside) : program));
        const symbols::Names::State state = names_.back()->state();
        if (state == symbols::Names::State::missing || state == symbols::Names::State::changed) unreadable_binaries_++;
    }
    return entry->second;
}

uint32_t Catalogue::location(uint32_t binary, uint64_t address) {
    if (binary == 0) return 0;
    const auto [entry, is_new] =
        locations_.try_emplace(uint64_t{binary} << address_bits | address, locations_.size() + 1);
    if (is_new) {
        new_.location_binaries.push_back(binary);
        new_.location_addresses.push_back(address);
        unasked_.push_back({entry->second, names_[binary - 1], address});
    }
    return entry->second;
}

uint32_t Catalogue::stack(uint32_t parent, uint32_t location) {
    const auto [entry, is_new] = stacks_.try_emplace(uint64_t{parent} << 32 | location, stacks_.size() + 1);
    if (is_new) {
        new_.stack_parents.push_back(parent);
        new_.stack_locations.push_back(location);
    }
    return entry->second;
}

uint32_t Catalogue::site(const format::Site& described) {
    const auto [entry, is_new] = sites_.try_emplace({described.function, described.location}, sites_.size() + 1);
    if (is_new) new_.sites.push_back(described);
    return entry->second;
}

uint32_t Catalogue::known_form(std::string_view text) const {
    const auto known = form_numbers_.find(text);
    return known == form_numbers_.end() ? 0 : known->second;
}

uint32_t Catalogue::form(std::string_view text) {
    if (const uint32_t known = known_form(text)) return known;
    const std::optional<format::Form> parsed = parse_form(text);
    if (!parsed) return 0;
    forms_.push_back(*parsed);
    new_.forms.push_back(*parsed);
    return form_numbers_[std::string(text)] = forms_.size() - 1;
}

void Catalogue::name_locations() { namer_.ask(std::exchange(unasked_, {})); }

format::Update Catalogue::definitions() {
    namer_.take(new_.names);
    return new_;
}

}  // namespace parscope::collector
