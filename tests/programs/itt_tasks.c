// Tasks of Intel's ITT. It prints all by which a program could tell that a tool is there.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <ittnotify.h>
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char** argv) {
    if (argc > 1) __itt_resume();  // ITT then starts by its other way
    __itt_domain* domain = __itt_domain_create("solver");
    __itt_string_handle* step = __itt_string_handle_create("step");
    const __itt_id id = __itt_id_make(argv, 1);
    for (int i = 0; i < 3; i++) {
        __itt_task_begin(domain, __itt_null, __itt_null, step);
        if (i == 0) __itt_task_begin_overlapped(domain, id, __itt_null, __itt_string_handle_create("transfer"));
        __itt_task_begin(__itt_domain_create("later"), __itt_null, __itt_null, __itt_string_handle_create("smooth"));
        __itt_task_end(__itt_domain_create("later"));
        __itt_task_end(domain);
    }
    __itt_task_end_overlapped(domain, id);
    __itt_task_end(domain);
    __itt_marker(domain, __itt_null, __itt_string_handle_create("done"), __itt_scope_global);
    printf("%d %d %d %d %d\n", !!getenv("INTEL_LIBITTNOTIFY64"), !!dlsym(RTLD_DEFAULT, "__itt_api_init"),
           !!__itt_frame_begin_v3_ptr, !!__itt_sync_acquired_ptr, __itt_get_collection_state());
}
