// Stands for a program that has Kokkos 4 linked in, with a GPU. It prints how many fences a tool has cost.
#include <cstdint>
#include <cstdio>
#include <cstdlib>

struct Kokkos_Profiling_EventSet {
    void* callbacks[275];
};

namespace Kokkos::Tools {

static Kokkos_Profiling_EventSet current;
static bool requires_fences = true;
static int fences = 0;

namespace Experimental {
void set_callbacks(Kokkos_Profiling_EventSet set) { current = set; }
}  // namespace Experimental
bool profileLibraryLoaded() { return current.callbacks[4] != nullptr; }
void parseArgs(int, char**) {}

template <class... Arguments>
static void call(int place, Arguments... arguments) {
    if (current.callbacks[place]) reinterpret_cast<void (*)(Arguments...)>(current.callbacks[place])(arguments...);
}

static void run(const char* name, uint32_t device) {
    uint64_t id = 0;
    fences += profileLibraryLoaded() && requires_fences;
    call(4, name, device, &id);
    call(5, id);
}

}  // namespace Kokkos::Tools

int main() {
    using namespace Kokkos::Tools;
    if (getenv("KOKKOS_PROFILE_LIBRARY")) return 1;
    call(27, uint32_t{1}, &requires_fences);
    run("on the host", 1 << 24);
    for (int i = 0; i < 3; i++) run("on the GPU", 2 << 24);
    printf("%d fences\n", fences);
}
