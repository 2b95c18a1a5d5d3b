#include "record/probes/mpi/library.hpp"

#include "record/probes/mpi/behaviours.hpp"
#include "record/runtime/linked_object.hpp"
#include "record/runtime/shared.hpp"

namespace parscope::mpi {

constinit std::atomic<Library*> latest_library{nullptr};
constinit Abi abi{};
constinit void* own_functions[static_cast<size_t>(Id::count)] = {};

namespace {

using runtime::LinkedObject;

constinit std::atomic<const Library*> measured{nullptr};

// As the library itself sees it: the program may hold a copy of a variable, and a part may be in a library of its own.
void* find_symbol(const void* library, const char* name) {
    const auto& object = *static_cast<const LinkedObject*>(library);
    void* found = nullptr;
    runtime::find_loaded([&](const dl_phdr_info& loaded) {
        const LinkedObject other(loaded);
        if (other.is_program() || other.range().data() == object.range().data() || object.needs(other))
            found = other.find(name).address;
        return found != nullptr;
    });
    return found;
}

// The lock of the loader's list orders threads that come here at once.
void recognise(Library& library, bool to_measure) {
    const runtime::ReentrancyGuard guard;
    Library::State state = Library::unknown;
    runtime::find_loaded([&](const dl_phdr_info& loaded) {
        const LinkedObject object(loaded);
        if (!object.holds(library.address)) return false;
        Abi found{};
        for (const auto recognise_one : abi_modules)
            if (found.name == nullptr) recognise_one({&object, find_symbol}, found);
        if (found.name == nullptr) return true;
        state = Library::recognised;
        if (!to_measure || measured != nullptr) return true;
        abi = found;
        for (size_t id = 0; id < std::size(own_functions); id++)
            own_functions[id] = object.find(function_of(static_cast<Id>(id)).profiling_name).address;
        measured = &library;
        // What seemed an unknown MPI was a stand-in, or a layer over this one.
        runtime::header().losses[schema::Loss::unknown_mpi] = 0;
        return true;
    });
    library.state = state;
}

Library* latest_mpi() {
    Library* library = latest_library;
    while (library != nullptr && library->kind != Library::mpi) library = library->earlier;
    return library;
}

}  // namespace

bool is_counted(Library& library, const Function& function) {
    if (&library == measured) [[likely]]
        return true;
    if (library.kind == Library::tool)
        return measured != nullptr || (latest_mpi() != nullptr && is_counted(*latest_mpi(), function));
    const bool needs_abi = function.behave != behaviour::plain && function.behave != behaviour::timer;
    if (library.state == Library::unused || (library.state == Library::recognised && needs_abi && measured == nullptr))
        recognise(library, needs_abi);
    if (library.state == Library::unknown) {
        note_stand_in();
        return false;
    }
    if (measured == nullptr || measured == &library) return true;
    runtime::count_loss(schema::Loss::mpi_not_counted);
    return false;
}

void note_stand_in() {
    if (measured == nullptr) runtime::count_loss(schema::Loss::unknown_mpi);
}

void free_group(Word group) {
    auto narrow = static_cast<uint32_t>(group);
    if (group != 0) ask(Id::MPI_Group_free, abi.handle_size == 4 ? as_word(&narrow) : as_word(&group));
}

}  // namespace parscope::mpi
