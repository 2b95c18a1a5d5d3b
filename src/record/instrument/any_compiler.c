/* Lets one set of flags serve GCC and Clang. Clang loads this as a plug-in that does nothing, where the real one would
 * fail for want of GCC's symbols. GCC has it load the real one, which its argument `load` names. */
#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

int plugin_is_GPL_compatible;

/* The beginning of GCC's `plugin_name_args`. */
struct plug_in {
    char* base_name;
    const char* full_name;
    int count;
    struct {
        char* key;
        char* value;
    } * arguments;
};

int plugin_init(struct plug_in* plug_in, void* version) {
    for (int i = 0; i < plug_in->count; i++) {
        if (strcmp(plug_in->arguments[i].key, "load") != 0) continue;
        void* library = dlopen(plug_in->arguments[i].value, RTLD_NOW);
        int (*begin)(struct plug_in*, void*) = NULL;
        if (library != NULL) *(void**)&begin = dlsym(library, "plugin_init");
        if (begin != NULL) return begin(plug_in, version);
        fprintf(stderr, "parscope: %s\n`parscope flags --compiler NAME` builds the plug-in for this compiler.\n",
                dlerror());
    }
    return 1;
}
