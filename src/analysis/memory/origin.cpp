#include "analysis/memory/origin.hpp"

#include <fmt/core.h>

#include <array>
#include <utility>

#include "analysis/code/names.hpp"
#include "analysis/code/python.hpp"
#include "analysis/sums.hpp"
#include "analysis/table/format.hpp"
#include "schema/glibc.hpp"

namespace parscope::analysis {
namespace {

using namespace std::string_view_literals;

struct StackFrame {
    const model::Location* location;
    const model::Place* place;
};

std::string format_place(const model::Code& code, StackFrame frame) {
    if (frame.place->line == 0 && code.is_python(frame.place->function))
        return code.module_name(frame.location->binary);
    if (frame.place->line != 0) return table::format_line(code.files[frame.place->file], frame.place->line);
    return fmt::format("{}+{:#x}", code.module_name(frame.location->binary), frame.location->address);
}

// A function without a symbol has only an address for a name.
std::string format_call(const model::Code& code, StackFrame frame) {
    const std::string& function = code.name_of(frame.place->function);
    const std::string place = format_place(code, frame);
    return is_address(function) ? place : fmt::format("{} ({})", function, place);
}

}  // namespace

// A program's own function is taken for a wrapper only if it is called just like one, as `xmalloc` is.
bool is_allocator(std::string_view function, std::string_view module) {
    const bool is_runtimes = schema::is_glibc(module) ||
                             table::starts_with_any(module, {"libstdc++", "libc++", "libgfortran", "libifcore",
                                                             "libparscope", "libjemalloc", "libtcmalloc", "libasan"});
    const bool is_containers = table::starts_with_any(
        function, {"std::", "__gnu_cxx::", "operator new", "boost::", "Eigen::", "Kokkos::", "for_alloc"});
    if (is_runtimes || is_containers) return true;
    const std::string name = table::lower_case(function.substr(0, function.find('<')));
    const size_t scope_end = name.rfind("::");
    const std::string scope = scope_end == std::string::npos ? "" : "::" + name.substr(0, scope_end);
    const std::string own = scope_end == std::string::npos ? name : name.substr(scope_end + 2);
    if (function.starts_with("LAMMPS_NS::Memory::") || scope.ends_with("allocator")) return true;
    if (name.ends_with("allocator") && function.ends_with("::allocate")) return true;
    const bool is_in_library = module.find(".so") != std::string_view::npos;
    return std::ranges::any_of(std::array{"malloc"sv, "calloc"sv, "realloc"sv, "memalign"sv},
                               [&](std::string_view word) {
                                   return is_in_library ? own.find(word) != std::string::npos
                                                        : own.ends_with(word) && own.size() <= word.size() + 1;
                               });
}

AllocationOrigin origin_of(const model::Code& code, const model::Row<schema::Allocation>& allocation) {
    if (!allocation.name.empty()) {
        const auto* block = allocation.parent_as<schema::Allocation>();
        AllocationOrigin named = block != nullptr && block->name.empty() ? origin_of(code, *block) : AllocationOrigin();
        named.name = allocation.name;
        named.label.clear();
        named.is_named = true;
        return named;
    }
    if (allocation.location == 0) return {"(other places)"};
    std::vector<StackFrame> stack;
    for (const model::Series* frame = &allocation; frame != nullptr; frame = frame->parent)
        for (const model::Place& place : code.locations[frame->location].places)
            stack.push_back({&code.locations[frame->location], &place});
    const auto is_python = [&](StackFrame frame) { return code.is_python(frame.place->function); };
    const auto python = std::ranges::find_if(stack, is_python);
    const bool has_python = python != stack.end();
    // What an extension allocates, or a library without names, belongs to the line of Python that called it.
    const auto allocates_for_python = [&](StackFrame frame) {
        return is_in_python_package(code, frame.place->function) || is_nameless(code, frame.place->function);
    };
    if (has_python && std::all_of(stack.begin(), python, [&](StackFrame frame) {
            return allocates_for_python(frame) ||
                   is_allocator(code.name_of(frame.place->function), code.module_name(frame.location->binary));
        }))
        stack.erase(stack.begin(), python);
    const auto is_programs = [&](StackFrame frame) {
        const std::string& function = code.name_of(frame.place->function);
        if (frame.place->function == code.importing && has_python) return true;
        if (has_python && is_python_toolbox(code, frame.place->function)) return false;
        if (is_python(frame)) return true;
        return function != "_start" && !is_allocator(function, code.module_name(frame.location->binary));
    };
    auto own = std::ranges::find_if(stack, is_programs);
    if (own == stack.end()) own = stack.begin();
    const std::string module = code.module_name(own->location->binary);
    // The stack has no Python frames, as under a version that is unknown.
    if (module.starts_with("_multiarray_umath")) return {"(numpy arrays)"};

    AllocationOrigin origin{code.name_of(own->place->function), false,
                            code.files[own->place->file],       own->place->line,
                            format_place(code, *own),           format_call(code, *own)};
    const std::string& inside = allocation.inside;
    if (!inside.empty() && inside != "MPI_Alloc_mem") {
        origin.called_by = std::exchange(origin.call, fmt::format("{} ({})", inside, origin.place));
        origin.name = inside;
    } else if (const auto caller = std::find_if(own + 1, stack.end(), is_programs); caller != stack.end()) {
        origin.called_by = format_call(code, *caller);
    }
    if (module.find(".so") != std::string::npos && origin.name.starts_with(module + "+0x"))
        origin.name = '(' + module + ')';
    if (is_nameless(code, own->place->function) && inside.empty()) {
        const auto named = std::find_if(own, stack.end(), [&](StackFrame frame) {
            return is_programs(frame) && !is_nameless(code, frame.place->function);
        });
        origin.label = named != stack.end() ? code_in(code.name_of(named->place->function)) : module + " code";
    }
    return origin;
}

void add_origin_labels(table::Table& table, const model::Code& code,
                       const std::vector<const model::Process*>& processes) {
    std::map<std::string, std::map<std::string, double>> bytes;  // by name and label
    for (const model::Process* process : processes) {
        for (const auto& allocation : process->metrics<schema::Allocation>()) {
            const AllocationOrigin origin = origin_of(code, allocation);
            if (origin.label.empty()) continue;
            for (const std::string& name : {origin.name, origin.call})
                bytes[name][origin.label] += static_cast<double>(allocation.bytes);
        }
    }
    table.derive({"label"}, [&, name = table.position("name")](const table::Row& row) -> table::Value {
        const auto& labels = bytes[table::text_in(row[name])];
        if (labels.empty()) return table::null;
        return key_of_most(labels) + (labels.size() > 1 ? " and others" : "");
    });
}

}  // namespace parscope::analysis
