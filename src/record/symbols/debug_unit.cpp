#include "record/symbols/debug_unit.hpp"

#include <dwarf.h>

#include <filesystem>

namespace parscope::symbols {
namespace {

// Only a damaged file nests deeper, and it must not exhaust our stack.
constexpr int max_nesting = 500;

bool is_function(int tag) { return tag == DW_TAG_subprogram || tag == DW_TAG_inlined_subroutine; }

bool is_scope(int tag) {
    return is_function(tag) || tag == DW_TAG_namespace || tag == DW_TAG_module || tag == DW_TAG_class_type ||
           tag == DW_TAG_structure_type || tag == DW_TAG_union_type;
}

}  // namespace

DebugUnit::DebugUnit(Dwarf_Die root, uint64_t code_start) : code_start_(code_start) {
    Dwarf_Attribute attribute;
    if (const char* directory = dwarf_formstring(dwarf_attr(&root, DW_AT_comp_dir, &attribute))) directory_ = directory;
    std::vector<Range<int32_t>> code;
    add_children(root, -1, 0, code);
    code_ = RangeIndex(std::move(code));
}

void DebugUnit::add_children(Dwarf_Die& die, int32_t parent, int depth, std::vector<Range<int32_t>>& code) {
    Dwarf_Die child;
    if (depth > max_nesting || dwarf_child(&die, &child) != 0) return;
    do {
        const int tag = dwarf_tag(&child);
        if (tag == DW_TAG_lexical_block) add_children(child, parent, depth + 1, code);
        if (!is_scope(tag)) continue;
        const auto index = static_cast<int32_t>(scopes_.size());
        scopes_.push_back({child, parent});
        if (is_function(tag) && (dwarf_hasattr(&child, DW_AT_low_pc) || dwarf_hasattr(&child, DW_AT_ranges)))
            add_ranges(child, code_start_, index, code);
        if (tag == DW_TAG_subprogram && dwarf_hasattr(&child, DW_AT_main_subprogram))
            if (const char* name = dwarf_diename(&child)) program_ = name;
        add_children(child, index, depth + 1, code);
    } while (dwarf_siblingof(&child, &child) == 0);
}

std::vector<Dwarf_Die> DebugUnit::functions_at(uint64_t address) const {
    std::vector<Dwarf_Die> functions;
    const Range<int32_t>* innermost = code_.find(address);
    for (int32_t i = innermost == nullptr ? -1 : innermost->value; i >= 0; i = scopes_[i].parent) {
        functions.push_back(scopes_[i].die);
        if (dwarf_tag(&functions.back()) != DW_TAG_inlined_subroutine) break;
    }
    return functions;
}

std::vector<Dwarf_Die> DebugUnit::scopes_around(const Dwarf_Die& die) const {
    std::vector<Dwarf_Die> around;
    const auto found =
        std::ranges::lower_bound(scopes_, die.addr, {}, [](const Scope& scope) { return scope.die.addr; });
    if (found == scopes_.end() || found->die.addr != die.addr) return around;
    for (int32_t i = found->parent; i >= 0; i = scopes_[i].parent) around.push_back(scopes_[i].die);
    return around;
}

const std::string& DebugUnit::full_path(const char* path) {
    const auto [entry, is_new] = paths_.try_emplace(path);
    if (is_new && path != nullptr) {
        // Reproducible builds have a relative directory, which libdw has already put before some of the paths.
        const bool joined = std::string_view(path).starts_with(std::string(directory_) + '/');
        entry->second = (std::filesystem::path(joined ? "" : directory_) / path).lexically_normal();
    }
    return entry->second;
}

}  // namespace parscope::symbols
