// The few functions of CPython that the package `parscope` needs. They are alike in 3.8 to 3.14, with or without the
// GIL, and are looked up in the interpreter, so parscope is built without one.
#pragma once

#include <sys/types.h>

namespace parscope::regions::cpython {

struct Object;

struct MethodDef {
    enum : int { takes_tuple = 1, takes_nothing = 4, takes_one = 8, takes_array = 0x80 };

    const char* name;
    void* function;
    int flags;
    const char* doc;
};

// An entry of the table of built-in modules.
struct Inittab {
    const char* name;
    Object* (*initialise)();
};

// clang-format off
#define PARSCOPE_CPYTHON(Each)                                                                      \
    Each(_Py_NoneStruct, Object)                                                                    \
    Each(PyBaseObject_Type, Object)                                                                 \
    Each(PyImport_Inittab, Inittab*)                                                                \
    Each(Py_IncRef, void(Object*))                                                                  \
    Each(Py_DecRef, void(Object*))                                                                  \
    Each(Py_BuildValue, Object*(const char*, ...))                                                  \
    Each(PyBytes_AsStringAndSize, int(Object*, char**, ssize_t*))                                   \
    Each(PyCFunction_GetFunction, void*(Object*))                                                   \
    Each(PyDescr_NewMethod, Object*(Object* type, MethodDef*))                                      \
    Each(PyErr_Clear, void())                                                                       \
    Each(PyEval_GetFrame, Object*())                                                                \
    Each(PyArg_ParseTuple, int(Object*, const char*, ...))                                          \
    Each(PyImport_AddModule, Object*(const char*))                                                  \
    Each(PyLong_AsSsize_t, ssize_t(Object*))                                                        \
    Each(PyModule_AddFunctions, int(Object*, MethodDef*))                                           \
    Each(PyObject_GetAttrString, Object*(Object*, const char*))                                     \
    Each(PyObject_SetAttrString, int(Object*, const char*, Object*))                                \
    Each(PyRun_StringFlags, Object*(const char*, int start, Object* globals, Object* locals, void*)) \
    Each(PyUnicode_AsUTF8AndSize, const char*(Object*, ssize_t*))

template <class Type>
using Pointer = Type*;

struct Api {
// NOLINTNEXTLINE(bugprone-macro-parentheses): the arguments make a declaration
#define PARSCOPE_MEMBER(name, ...) Pointer<__VA_ARGS__> name;
    PARSCOPE_CPYTHON(PARSCOPE_MEMBER)
#undef PARSCOPE_MEMBER
};
// clang-format on

// Of the first interpreter that the process has loaded.
[[gnu::visibility("hidden")]] constinit inline Api api{};

inline Object* none() {
    api.Py_IncRef(api._Py_NoneStruct);
    return api._Py_NoneStruct;
}

// Puts the module `_parscope` among the imported ones. False if that has raised an exception.
bool offer_calls();

}  // namespace parscope::regions::cpython
