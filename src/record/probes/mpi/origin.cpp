#include "record/probes/mpi/origin.hpp"

#include <dlfcn.h>
#include <link.h>
#include <strings.h>

#include <algorithm>
#include <atomic>
#include <string_view>

#include "record/probes/mpi/behaviours.hpp"
#include "record/probes/mpi/library.hpp"
#include "record/runtime/guards.hpp"
#include "record/runtime/unwind/modules.hpp"

namespace parscope::mpi {
namespace {

using std::string_view;

constexpr string_view binding_files[] = {"libmpi_mpifh",     "libmpi_usempi",    "libmpichfort", "libmpifort",
                                         "libmpichf90",      "libfmpich",        "libmpi_f77",   "libmpi_f90",
                                         "libmpi_cxx",       "libmpichcxx",      "libmpicxx",    "libmpi_java",
                                         "libmpi_ibm_mpifh", "libmpi_ibm_usempi"};
constexpr string_view plug_in_files[] = {"mca_", "libmca_", "libopen-pal", "libopen_mpi"};

constinit std::atomic<Origin> origins[runtime::max_modules];

Origin classify(uint32_t id) {
    const runtime::Module* module = runtime::module_by_id(id);
    if (module == nullptr) return Origin::program;
    if (id == module_of(reinterpret_cast<void*>(&classify))) return Origin::parscope;
    for (const Library* library = latest_library; library != nullptr; library = library->earlier) {
        if (library->kind == Library::tool || library->is_program || id != module_of(library->address)) continue;
        return library->kind == Library::mpi && library->state != Library::unknown ? Origin::library : Origin::binding;
    }
    string_view file = module->path;
    file.remove_prefix(file.rfind('/') + 1);
    const auto is_named = [file](string_view start) { return file.starts_with(start); };
    if (std::ranges::any_of(binding_files, is_named)) return Origin::binding;
    return std::ranges::any_of(plug_in_files, is_named) ? Origin::library : Origin::program;
}

bool same_letters(string_view a, string_view b) {
    return a.size() == b.size() && strncasecmp(a.data(), b.data(), a.size()) == 0;
}

// "Sendrecv" from MPI_Sendrecv_c, and from its Fortran symbols, such as ompi_sendrecv_f and
// pmpir_sendrecv_f08ts_large_.
string_view operation_in(string_view symbol) {
    symbol.remove_prefix(symbol.find('_') + 1);
    for (const string_view suffix : {"_", "_", "_large", "_cptr", "_cdesc", "_f08ts", "_f08", "_f", "_c"}) {
        if (symbol.size() > suffix.size() &&
            strncasecmp(symbol.end() - suffix.size(), suffix.data(), suffix.size()) == 0)
            symbol.remove_suffix(suffix.size());
    }
    return symbol;
}

// Bindings implement these, which MPI has dropped, by their successors.
bool is_dropped(string_view operation) {
    constexpr string_view dropped[] = {"Address",           "Attr_delete",    "Attr_get",       "Attr_put",
                                       "Errhandler_create", "Errhandler_get", "Errhandler_set", "Keyval_create",
                                       "Keyval_free",       "Type_extent",    "Type_hindexed",  "Type_hvector",
                                       "Type_lb",           "Type_struct",    "Type_ub"};
    return std::ranges::any_of(dropped, [&](string_view name) { return same_letters(name, operation); });
}

bool is_operation(string_view operation) {
    for (size_t id = 0; id < static_cast<size_t>(Id::count); id++)
        if (same_letters(operation_in(function_of(static_cast<Id>(id)).name()), operation)) return true;
    return false;
}

}  // namespace

Origin origin_of(channel::CodeAddress caller) {
    std::atomic<Origin>& known = origins[module_of(caller) % runtime::max_modules];
    Origin origin = known.load(std::memory_order_relaxed);
    if (origin == Origin::unknown) known.store(origin = classify(module_of(caller)), std::memory_order_relaxed);
    return origin;
}

bool is_helper_call(Id id, channel::CodeAddress outermost) {
    const Function& function = function_of(id);
    if (function.behave != behaviour::plain && function.behave != behaviour::free_type) return false;
    const runtime::ReentrancyGuard guard;
    const runtime::Module* module = runtime::module_by_id(module_of(outermost));
    void* handle = module == nullptr ? nullptr : dlopen(module->path, RTLD_LAZY | RTLD_NOLOAD);
    if (handle == nullptr) return false;
    link_map* loaded = nullptr;
    Dl_info called{};
    const uint64_t linked_address = outermost & ((uint64_t{1} << runtime::module_shift) - 1);
    const bool is_named = dlinfo(handle, RTLD_DI_LINKMAP, &loaded) == 0 &&
                          dladdr(as_pointer<void>(loaded->l_addr + linked_address), &called) != 0 &&
                          called.dli_sname != nullptr;
    dlclose(handle);
    if (!is_named) return false;
    const string_view operation = operation_in(called.dli_sname);
    return !same_letters(operation, operation_in(function.name())) && is_operation(operation) && !is_dropped(operation);
}

}  // namespace parscope::mpi
