// Stands for a program that has Kokkos 4 linked in, with a GPU. It prints how many fences tools have cost.
// With an argument, it sets a callback of its own after Kokkos has started, in the way that this names.
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <string>

#define IN_KOKKOS [[gnu::noipa]]

struct Kokkos_Profiling_EventSet {
    void* callbacks[275];
};

namespace Kokkos::Tools {

static Kokkos_Profiling_EventSet current, backup;
static bool requires_fences = true;
static int fences = 0;

namespace Experimental {
IN_KOKKOS void set_begin_parallel_for_callback(void (*callback)()) {
    current.callbacks[4] = reinterpret_cast<void*>(callback);
}
IN_KOKKOS void set_callbacks(Kokkos_Profiling_EventSet set) { current = set; }
IN_KOKKOS Kokkos_Profiling_EventSet get_callbacks() { return current; }
IN_KOKKOS void pause_tools() { backup = current, current = {}; }
IN_KOKKOS void resume_tools() { current = backup; }
}  // namespace Experimental
bool profileLibraryLoaded() { return current.callbacks[4] != nullptr; }
void parseArgs(int, char**) {}

template <class... Arguments>
static void call(int place, Arguments... arguments) {
    if (current.callbacks[place] == nullptr) return;
    fences += place < 12 && requires_fences;
    reinterpret_cast<void (*)(Arguments...)>(current.callbacks[place])(arguments...);
}

static void run(const char* name, uint32_t device) {
    uint64_t id = 0;
    call(4, name, device, &id);
    call(5, id);
}

}  // namespace Kokkos::Tools

static void own_callback() { puts("a kernel"); }

int main(int count, char** arguments) {
    using namespace Kokkos::Tools;
    using namespace Experimental;
    if (getenv("KOKKOS_PROFILE_LIBRARY")) return 1;
    call(27, uint32_t{1}, &requires_fences);
    run("on the host", 1 << 24);

    const std::string way = count > 1 ? arguments[1] : "";
    if (way == "paused") pause_tools();
    if (way == "one" || way == "paused") set_begin_parallel_for_callback(own_callback);
    if (way == "paused") resume_tools();
    if (way == "all" || way == "restored") {
        const Kokkos_Profiling_EventSet earlier = get_callbacks();
        Kokkos_Profiling_EventSet set = earlier;
        set.callbacks[5] = reinterpret_cast<void*>(own_callback);
        set_callbacks(set);
        if (way == "restored") set_callbacks(earlier);
    }
    for (int i = 0; i < 3; i++) run("on the GPU", 2 << 24);
    printf("%d fences\n", fences);
}
