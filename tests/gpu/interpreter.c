// Takes its arguments as steps, as a script would: "kernel" runs one, "profile" has the last plug-in profile two,
// "look" says whether libcupti.so.13 is loaded, and any other is a plug-in to load.
#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

void run_kernel(int device, long long nanoseconds);

static void work(void) { run_kernel(0, 1000000); }

int main(int count, char** steps) {
    void* plug_in = NULL;
    for (int i = 1; i < count; i++) {
        if (strcmp(steps[i], "kernel") == 0) {
            work();
        } else if (strcmp(steps[i], "profile") == 0) {
            ((void (*)(void (*)(void)))dlsym(plug_in, "profile"))(work);
        } else if (strcmp(steps[i], "look") == 0) {
            printf("loaded %d\n", dlopen("libcupti.so.13", RTLD_NOW | RTLD_NOLOAD) != NULL);
        } else if (!(plug_in = dlopen(steps[i], RTLD_LAZY))) {
            puts(dlerror());
            return 1;
        }
    }
    return 0;
}
