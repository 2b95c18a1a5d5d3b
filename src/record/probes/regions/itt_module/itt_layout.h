/* The state of the part of Intel's ITT that is linked into a program, as its ittnotify_config.h has it. */
#pragma once

#include <pthread.h>

struct IttFunction {
    const char* name;
    void** pointer; /* through which the program calls it */
    void* at_first;
    void* without_tool;
    int group;
};

struct IttState {
    unsigned char magic[8];
    unsigned long versions[3];
    long is_initialised;
    long has_mutex;
    long counter;
    pthread_mutex_t mutex;
    void* library;
    void* error_handler;
    const char** path;
    struct IttFunction* functions; /* up to one without a name */
    void* lists[4];
    int collection;
};
