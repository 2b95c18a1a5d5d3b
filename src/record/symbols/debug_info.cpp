#include "record/symbols/debug_info.hpp"

#include <dwarf.h>

#include <array>

#include "record/symbols/cxx_name.hpp"
#include "record/symbols/debug_file.hpp"

namespace parscope::symbols {
namespace {

// In a damaged file, references may go round in a circle.
constexpr int max_chain = 16;

// libdw reads and inflates every section that it knows, and variables' locations are among the biggest. It passes
// over a section without contents, so we say that of these, in our copy of the headers.
Dwarf* begin_without_variables(const ElfFile& file) {
    constexpr std::array<std::string_view, 7> unused{".debug_loc",     ".debug_loclists", ".debug_macro",
                                                     ".debug_macinfo", ".debug_frame",    ".debug_pubnames",
                                                     ".debug_aranges"};
    for (Section& section : file.sections()) {
        if (std::ranges::find(unused, section.name) == unused.end()) continue;
        section.header.sh_type = SHT_NOBITS;
        gelf_update_shdr(section.handle, &section.header);
    }
    file.unpack_zstd();
    return dwarf_begin_elf(file.elf(), DWARF_C_READ, nullptr);
}

Dwarf_Word number(Dwarf_Die& die, unsigned name, Dwarf_Word otherwise) {
    Dwarf_Attribute attribute;
    Dwarf_Word value = 0;
    return dwarf_formudata(dwarf_attr(&die, name, &attribute), &value) == 0 ? value : otherwise;
}

std::string_view text(Dwarf_Die& die, unsigned name) {
    Dwarf_Attribute attribute;
    const char* value = dwarf_formstring(dwarf_attr_integrate(&die, name, &attribute));
    return value == nullptr ? "" : value;
}

std::string_view linkage_name(Dwarf_Die& die) {
    const std::string_view name = text(die, DW_AT_linkage_name);
    return name.empty() ? text(die, DW_AT_MIPS_linkage_name) : name;
}

// Only the declaration stands inside the function's class and namespaces.
Dwarf_Die declaration_of(Dwarf_Die die) {
    for (int i = 0; i < max_chain; i++) {
        Dwarf_Attribute link;
        Dwarf_Die target;
        if (!dwarf_attr(&die, DW_AT_abstract_origin, &link) && !dwarf_attr(&die, DW_AT_specification, &link)) break;
        if (dwarf_formref_die(&link, &target) == nullptr) break;
        die = target;
    }
    return die;
}

Dwarf_Die root_of(Dwarf_Die die) {
    Dwarf_Die root{};
    dwarf_diecu(&die, &root, nullptr, nullptr);
    return root;
}

bool is_fortran(Dwarf_Die root) {
    // Older headers lack the names of the last two, Fortran 2018 and 2023.
    constexpr std::array<Dwarf_Word, 7> dialects{
        DW_LANG_Fortran77, DW_LANG_Fortran90, DW_LANG_Fortran95, DW_LANG_Fortran03, DW_LANG_Fortran08, 0x2d, 0x41};
    return std::ranges::find(dialects, number(root, DW_AT_language, 0)) != dialects.end();
}

const char* call_file(Dwarf_Die& root, Dwarf_Die& call) {
    Dwarf_Files* files = nullptr;
    if (dwarf_getsrcfiles(&root, &files, nullptr) != 0) return nullptr;
    return dwarf_filesrc(files, number(call, DW_AT_call_file, UINT64_MAX), nullptr, nullptr);
}

}  // namespace

DebugInfo::DebugInfo(const ElfFile& file, uint64_t code_start) : code_start_(code_start) {
    dwarf_.reset(begin_without_variables(file));
    if (!dwarf_) return;
    if (file.section(".gnu_debugaltlink")) {
        shared_file_ = find_shared_debug_file(file, dwarf_.get());
        if (shared_file_) shared_dwarf_.reset(begin_without_variables(*shared_file_));
        // Left without it, libdw would map whatever file has that name, unchecked.
        if (!shared_dwarf_ || !shared_file_->unchanged()) return;
        shared_file_->finish_reading();
        dwarf_setalt(dwarf_.get(), shared_dwarf_.get());
    }
    // clang writes no .debug_aranges, so in a mixed program that section covers only some units.
    std::vector<Range<Dwarf_Die>> roots;
    Dwarf_Die root;
    for (Dwarf_CU* unit = nullptr; dwarf_get_units(dwarf_.get(), unit, &unit, nullptr, nullptr, &root, nullptr) == 0;)
        if (root.addr != nullptr) add_ranges(root, code_start, root, roots);
    roots_ = RangeIndex(std::move(roots));
}

DebugInfo::Place DebugInfo::at(uint64_t address) {
    const Range<Dwarf_Die>* found = roots_.find(address);
    if (found == nullptr) return {};
    Dwarf_Die root = found->value;
    DebugUnit& unit = unit_of(root);

    Frame frame;
    if (Dwarf_Line* row = dwarf_getsrc_die(&root, address)) {
        int line = 0;
        dwarf_lineno(row, &line);
        frame = {{}, unit.full_path(dwarf_linesrc(row, nullptr, nullptr)), static_cast<uint32_t>(line)};
    }
    Place place{{}, {is_fortran(root), unit.program()}};
    for (Dwarf_Die& die : unit.functions_at(address)) {
        const Function& function = function_of(die);
        frame.function = function.name;
        if (dwarf_tag(&die) != DW_TAG_inlined_subroutine) {
            // Link-time optimisation puts functions of several languages into one unit.
            place.origin = function.origin;
            break;
        }
        if (!frame.function.empty()) place.frames.push_back(std::move(frame));
        frame = {{}, unit.full_path(call_file(root, die)), static_cast<uint32_t>(number(die, DW_AT_call_line, 0))};
    }
    place.frames.push_back(std::move(frame));
    return place;
}

DebugUnit& DebugInfo::unit_of(Dwarf_Die die) {
    return units_.try_emplace(die.cu, root_of(die), code_start_).first->second;
}

const DebugInfo::Function& DebugInfo::function_of(Dwarf_Die die) {
    const Dwarf_Die declaration = declaration_of(die);
    const auto [entry, is_new] = functions_.try_emplace(declaration.addr);
    Function& function = entry->second;
    if (!is_new) return function;

    // A unit that dwz made has no language.
    Dwarf_Die root = root_of(declaration);
    const bool fortran = is_fortran(dwarf_hasattr(&root, DW_AT_language) ? root : root_of(die));
    function.origin = {fortran, fortran ? unit_of(declaration).program() : ""};
    // In C, a linkage name is an assembler label such as __GI_memcpy.
    if (const std::string_view symbol = linkage_name(die); symbol.starts_with("_Z") || (fortran && !symbol.empty())) {
        function.name = readable_name(symbol, function.origin);
    } else {
        const std::string name = qualified_name(declaration, fortran, 0);
        function.name = readable_name(fortran ? name : shorten_cxx(name), {false, function.origin.program});
    }
    return function;
}

// gcc gives no linkage name to what is local to a file: lambdas, static functions, anonymous namespaces' members.
std::string DebugInfo::qualified_name(Dwarf_Die declaration, bool fortran, int depth) {
    std::string name(text(declaration, DW_AT_name));
    if (name.empty() || depth > max_chain || name.find("._omp_fn.") != std::string::npos) return name;
    for (Dwarf_Die& scope : unit_of(declaration).scopes_around(declaration)) {
        const int tag = dwarf_tag(&scope);
        if (fortran && tag != DW_TAG_module) break;  // as in the symbol of a contained procedure
        if (tag == DW_TAG_subprogram || tag == DW_TAG_inlined_subroutine) {
            const std::string_view symbol = linkage_name(scope);
            const std::string outer = symbol.starts_with("_Z")
                                          ? readable_name(symbol)
                                          : qualified_name(declaration_of(scope), false, depth + 1);
            return outer.empty() ? name : name.insert(0, outer + "::");
        }
        std::string outer(text(scope, DW_AT_name));
        if (outer.empty() && tag != DW_TAG_namespace && name.starts_with("operator()")) outer = "{lambda}";
        if (!outer.empty()) name.insert(0, outer + "::");
    }
    return name;
}

}  // namespace parscope::symbols
