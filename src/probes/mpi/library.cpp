#include "probes/mpi/library.hpp"

#include <dlfcn.h>
#include <link.h>

#include <atomic>
#include <bit>
#include <climits>
#include <cstdio>

#include "probes/mpi/behaviours.hpp"
#include "runtime/shared.hpp"
#include "runtime/spin_lock.hpp"
#include "runtime/undisturbed.hpp"

namespace parscope::mpi {

constinit Abi abi{};

namespace {

constinit std::atomic<void*> definitions[2 * static_cast<size_t>(Id::count)];
constinit std::atomic<void*> library{nullptr};
constinit runtime::SpinLock settling;

// A handle of the file that holds `address`, unless that is parscope's. It is never closed: the pointers into it
// must stay good.
void* open_holder_of(void* address) {
    Dl_info holder{};
    Dl_info own{};
    if (address == nullptr || dladdr(address, &holder) == 0 || dladdr(&abi, &own) == 0) return nullptr;
    return holder.dli_fbase == own.dli_fbase ? nullptr : dlopen(holder.dli_fname, RTLD_LAZY | RTLD_NOLOAD);
}

// The loader must not be called from inside its own iteration, hence one name at a time.
bool name_of_loaded(size_t index, char (&name)[PATH_MAX]) {
    struct Search {
        size_t left;
        char* name;
    } search{index, name};
    const auto visit = [](dl_phdr_info* loaded, size_t /*size*/, void* data) {
        auto& state = *static_cast<Search*>(data);
        if (state.left-- != 0) return 0;
        snprintf(state.name, PATH_MAX, "%s", loaded->dlpi_name);
        return 1;
    };
    return dl_iterate_phdr(visit, &search) != 0;
}

// RTLD_NEXT does not see an MPI that came in by RTLD_LOCAL, as it does under Python.
void* open_library_with(const char* symbol) {
    if (void* found = open_holder_of(dlsym(RTLD_NEXT, symbol))) return found;
    char name[PATH_MAX];
    for (size_t index = 1; name_of_loaded(index, name); index++) {
        void* candidate = dlopen(name, RTLD_LAZY | RTLD_NOLOAD);
        if (candidate == nullptr) continue;
        void* found = open_holder_of(dlsym(candidate, symbol));
        dlclose(candidate);
        if (found != nullptr) return found;
    }
    return nullptr;
}

void find_library(const char* symbol) {
    // A tool may define PMPI_Init as well, but has no reason to define this.
    void* found = open_library_with("PMPI_Get_library_version");
    Abi recognised{};
    for (const auto recognise : abi_modules)
        if (found != nullptr && recognise(found, recognised)) break;
    if (found == nullptr) found = open_library_with(symbol);
    const runtime::Locked locked(settling);
    if (found == nullptr || library != nullptr) return;
    abi = recognised;
    library = found;
}

}  // namespace

void* next_definition(Entry entry) {
    if (void* known = definitions[entry].load(std::memory_order_acquire)) [[likely]]
        return known;
    const runtime::Undisturbed undisturbed;
    const Function& function = function_of(id_of(entry));
    const char* name = is_profiling(entry) ? function.profiling_name : function.name();
    if (library == nullptr) find_library(name);
    void* found = dlsym(RTLD_NEXT, name);
    if (found == nullptr && library != nullptr) found = dlsym(library, name);
    dlerror();  // the program must not find these failures there
    definitions[entry].store(found, std::memory_order_release);
    return found;
}

Word answer_without_mpi(Id id, const Word* arguments) {
    constexpr Word failure = 15;  // MPI_ERR_OTHER in MPICH, and an error in every ABI
    const auto answer = [&](int position, int value) {
        if (arguments[position] != 0) *as_pointer<int>(arguments[position]) = value;
        return Word{0};
    };
    switch (id) {
        case Id::MPI_Initialized:
        case Id::MPI_Finalized: return answer(0, 0);
        case Id::MPI_Comm_rank: return answer(1, 0);
        case Id::MPI_Comm_size: return answer(1, 1);
        case Id::MPI_Wtime: return std::bit_cast<Word>(static_cast<double>(clock::monotonic()) / clock::second);
        case Id::MPI_Wtick: return std::bit_cast<Word>(1.0 / clock::second);
        case Id::MPI_Pcontrol: return 0;
        default: runtime::count_loss(channel::Loss::no_mpi); return failure;
    }
}

void free_group(Word group) {
    auto narrow = static_cast<uint32_t>(group);
    if (group != 0) ask(Id::MPI_Group_free, abi.handle_size == 4 ? as_word(&narrow) : as_word(&group));
}

}  // namespace parscope::mpi
