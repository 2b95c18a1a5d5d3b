// As a program, loads the libraries that its arguments name and has each allocate. With -DLIBRARY, such a library.
#include <dlfcn.h>

#include "check.h"

#ifdef LIBRARY
void allocate(void) {
    void* volatile block = malloc(100000);
    free(block);
}
#else
int main(int argc, char** argv) {
    for (int i = 1; i < argc; i++) {
        void* library = dlopen(argv[i], RTLD_NOW);
        CHECK(library != NULL);
        ((void (*)(void))dlsym(library, "allocate"))();
    }
}
#endif
