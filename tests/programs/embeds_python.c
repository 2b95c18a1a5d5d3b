// Runs its second argument in the libpython that its first names, twice, and unloads that in between.
#include <dlfcn.h>
#include <stdio.h>

__attribute__((noipa)) static void run_script(void* python, const char* script) {
    ((void (*)(void))dlsym(python, "Py_Initialize"))();
    ((int (*)(const char*))dlsym(python, "PyRun_SimpleString"))(script);
    ((void (*)(void))dlsym(python, "Py_Finalize"))();
    __asm__ volatile("");
}

__attribute__((noipa)) static void work_alone(void) {
    for (volatile long i = 0; i < 50000000; i++) continue;
}

int main(int count, char** arguments) {
    for (int round = 0; round < 2 && count == 3; round++) {
        void* python = dlopen(arguments[1], RTLD_NOW | RTLD_GLOBAL);
        if (python == NULL) return puts(dlerror());
        run_script(python, arguments[2]);
        dlclose(python);
        work_alone();
    }
    return 0;
}
