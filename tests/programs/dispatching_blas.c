// Like MKL's single library, a BLAS that finds its functions by `dlsym`, and prints each call while it is verbose.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>

static int is_verbose = 1;

int* mkl_serv_iface_verbose_mode(void) { return &is_verbose; }
void MKL_Verbose(int level) { is_verbose = level; }

#define DISPATCH(result, name)                                             \
    result name(void* a, void* b, void* c, void* d, void* e) {             \
        if (is_verbose) puts(#name);                                       \
        result (*own)() = dlsym(dlopen("libblas.so.3", RTLD_LAZY), #name); \
        return own(a, b, c, d, e);                                         \
    }
DISPATCH(double, ddot_)
DISPATCH(int, idamax_)
void dgemm_(void) {}
void dtrsm_(void) {}
void daxpy_(void) {}
