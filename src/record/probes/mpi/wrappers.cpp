#include "record/probes/mpi/wrappers.hpp"

#include <algorithm>

#include "record/probes/mpi/dispatch.hpp"
#include "record/probes/mpi/error_handlers.hpp"
#include "record/runtime/left_off.hpp"
#include "record/runtime/probe.hpp"
#include "record/runtime/symbol_patching.hpp"

namespace parscope::mpi {
namespace {

using runtime::Arguments;
using runtime::LinkedObject;
using runtime::Trampoline;

constexpr uint32_t name_hashes[] = {
#define PARSCOPE_MPI(name, ...) runtime::SymbolName(#name).hash,
#include "record/probes/mpi/functions.def"
#undef PARSCOPE_MPI
};

// Open MPI's Fortran bindings make error handlers by this, and not by the C functions.
constexpr std::string_view makes_error_handler = "ompi_errhandler_create";

// The lock of the loader's list guards the writing of these.
constinit Library* first_mpi = nullptr;
constinit void* first_definitions[entry_count] = {};
constinit uint32_t latest_load = 0;

std::optional<EntryPoint> entry_named(std::string_view name) {
    const bool profiling = name.starts_with("PMPI");
    name.remove_prefix(profiling ? 1 : 0);
    if (!name.starts_with("MPI")) return std::nullopt;
    const std::span functions(&function_of(Id{}), static_cast<size_t>(Id::count));
    const auto found = std::ranges::lower_bound(functions, name, {},
                                                [](const Function& each) { return std::string_view(each.name()); });
    if (found == functions.end() || found->name() != name) return std::nullopt;
    return entry_of(static_cast<Id>(found - functions.begin()), profiling);
}

bool defines_mpi(const LinkedObject& object) {
    if (runtime::is_left_off(schema::Probe::mpi)) return false;
    for (size_t id = 0; id < std::size(name_hashes); id++)
        if (object.may_define(name_hashes[id]) && object.find(function_of(static_cast<Id>(id)).name())) return true;
    return false;
}

// A program calls an MPI that is linked into it directly, and its plug-ins' calls would be only a part of the whole.
Library::Kind kind_of(const LinkedObject& object) {
    bool imports_mpi = false;
    bool imports_profiling = false;
    object.for_each_symbol([&](const char* name, const Elf64_Sym& symbol) {
        const std::optional<EntryPoint> entry = symbol.st_shndx == SHN_UNDEF ? entry_named(name) : std::nullopt;
        imports_mpi |= entry.has_value();
        imports_profiling |= entry && is_profiling(*entry);
    });
    if (object.find("PMPI_Init") && object.find("PMPI_Get_library_version"))
        return object.is_program() ? Library::stand_in : Library::mpi;
    return imports_profiling || (imports_mpi && !object.is_program()) ? Library::tool : Library::stand_in;
}

Library* library_of(const runtime::Import& import, const void* address) {
    if (import.load == latest_load) return latest_library;
    auto* library = runtime::make<Library>();
    if (library == nullptr) return nullptr;
    library->kind = kind_of(import.definer);
    library->is_program = import.definer.is_program();
    library->address = address;
    library->earlier = latest_library;
    latest_load = import.load;
    if (library->kind == Library::mpi && first_mpi == nullptr) first_mpi = library;
    return latest_library = library;
}

void call_by_trampoline(Trampoline& trampoline, Arguments& given) {
    const auto entry = static_cast<EntryPoint>(trampoline.detail);
    Word arguments[max_arguments];
    for (size_t i = 0; i < function_of(id_of(entry)).arity; i++) arguments[i] = given[i];
    const Callee callee{entry_count + number_of(trampoline), entry, trampoline.target,
                        *static_cast<Library*>(trampoline.aid)};
    // The bits of a `double` go where that is returned.
    given.integers[0] = given.vectors[0][0] =
        dispatch(callee, arguments, reinterpret_cast<const void*>(given.return_address()));
}

void start_stand_in(Trampoline& trampoline, Arguments& arguments) {
    pass_on(trampoline, arguments, 0);
    if (runtime::begin_process()) note_stand_in();
}

// (kind of object, function, language)
void make_error_handler(Trampoline& trampoline, Arguments& arguments) {
    arguments.integers[1] = watched_handler(arguments[1]);
    pass_on(trampoline, arguments, 0);
}

void* wrapper_for(const runtime::Import& import, void* target) {
    if (import.name == makes_error_handler)
        return address_for(Trampoline{.handle = make_error_handler, .target = target});
    Library* const library = library_of(import, target);
    const EntryPoint entry = entry_named(import.name).value_or(0);
    if (library == nullptr) return nullptr;
    if (library->kind == Library::stand_in) {
        const bool starts = id_of(entry) == Id::MPI_Init || id_of(entry) == Id::MPI_Init_thread;
        return starts ? address_for(Trampoline{.handle = start_stand_in, .target = target}) : target;
    }
    if (library == first_mpi && first_definitions[entry] == nullptr) {
        first_definitions[entry] = target;
        return entry_point_for(entry);
    }
    return address_for(Trampoline{.handle = call_by_trampoline, .target = target, .aid = library, .detail = entry});
}

PARSCOPE_SYMBOL_PATCHER(
        .is_library = defines_mpi,
        .is_wanted = [](std::string_view name) { return entry_named(name) || name == makes_error_handler; },
        .wrapper_for = wrapper_for);

PARSCOPE_PROBE(.end_process = [] {
    runtime::count_loss(schema::Loss::mpi_not_counted, runtime::imports_missed(patcher));
});

}  // namespace

Callee callee_of(EntryPoint entry_point) {
    return {entry_point, entry_point, first_definitions[entry_point], *first_mpi};
}

}  // namespace parscope::mpi
