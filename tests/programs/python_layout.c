// Prints what record/python/layout.hpp holds, from the headers of the Python that it is compiled against.
#define Py_BUILD_CORE 1
#include <Python.h>
#include <frameobject.h>
#include <internal/pycore_pystate.h>
#include <stddef.h>
#if PY_MINOR_VERSION >= 9
#include <internal/pycore_interp.h>
#include <internal/pycore_runtime.h>
#endif
#if PY_MINOR_VERSION >= 14
#include <internal/pycore_interpframe.h>
#elif PY_MINOR_VERSION >= 11
#include <internal/pycore_frame.h>
#endif

#define SHOW(name, type, field) printf("%s %zu\n", #name, offsetof(type, field))

int main(void) {
    printf("minor %d\n", PY_MINOR_VERSION);
    SHOW(first_interpreter, _PyRuntimeState, interpreters.head);
    SHOW(next_interpreter, PyInterpreterState, next);
    SHOW(next_thread, PyThreadState, next);
    SHOW(thread_id, PyThreadState, thread_id);
    SHOW(code_file, PyCodeObject, co_filename);
    SHOW(code_first_line, PyCodeObject, co_firstlineno);
    SHOW(object_type, PyObject, ob_type);
    SHOW(bytes_size, PyVarObject, ob_size);
    SHOW(bytes_data, PyBytesObject, ob_sval);
    SHOW(text_length, PyASCIIObject, length);
    SHOW(text_state, PyASCIIObject, state);
    printf("ascii_data %zu\nunicode_data %zu\n", sizeof(PyASCIIObject), sizeof(PyCompactUnicodeObject));
    PyASCIIObject text = {.state.kind = 1};
    unsigned state = 0;
    memcpy(&state, &text.state, sizeof state);
    printf("text_kind_bit %d\n", __builtin_ctz(state));
#if PY_MINOR_VERSION < 10
    SHOW(code_lines, PyCodeObject, co_lnotab);
#else
    SHOW(code_lines, PyCodeObject, co_linetable);
#endif
#if PY_MINOR_VERSION < 11
    SHOW(first_thread, PyInterpreterState, tstate_head);
    SHOW(thread_frame, PyThreadState, frame);
    SHOW(frame_caller, PyFrameObject, f_back);
    SHOW(frame_code, PyFrameObject, f_code);
    SHOW(frame_instruction, PyFrameObject, f_lasti);
    SHOW(code_name, PyCodeObject, co_name);
#else
    SHOW(first_thread, PyInterpreterState, threads.head);
    SHOW(frame_caller, _PyInterpreterFrame, previous);
    SHOW(code_name, PyCodeObject, co_qualname);
    SHOW(code_bytecode, PyCodeObject, co_code_adaptive);
#endif
#if PY_MINOR_VERSION == 11
    SHOW(frame_owner, _PyInterpreterFrame, is_entry);
#elif PY_MINOR_VERSION >= 12
    SHOW(frame_owner, _PyInterpreterFrame, owner);
    SHOW(code_version, PyCodeObject, co_version);
#endif
#if PY_MINOR_VERSION == 11 || PY_MINOR_VERSION == 12
    SHOW(thread_frame, PyThreadState, cframe);
    SHOW(cframe_frame, _PyCFrame, current_frame);
    SHOW(frame_code, _PyInterpreterFrame, f_code);
    SHOW(frame_instruction, _PyInterpreterFrame, prev_instr);
#elif PY_MINOR_VERSION >= 13
    SHOW(thread_frame, PyThreadState, current_frame);
    SHOW(frame_code, _PyInterpreterFrame, f_executable);
    SHOW(frame_instruction, _PyInterpreterFrame, instr_ptr);
#endif
#if PY_MINOR_VERSION >= 14 && defined(Py_GIL_DISABLED)
    SHOW(frame_copy, _PyInterpreterFrame, tlbc_index);
    SHOW(code_copies, PyCodeObject, co_tlbc);
#endif
    return 0;
}
