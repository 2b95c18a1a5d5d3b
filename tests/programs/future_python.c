// Exports what a Python does, with a version that parscope cannot know.
#include <stdio.h>

const unsigned long Py_Version = 0x036300f0;
struct {
    char cookie[8];
    unsigned long version;
} _PyRuntime = {"xdebugpy", 0x036300f0};
long PyCode_Type;

void Py_Initialize(void) {}
int Py_IsFinalizing(void) { return 0; }
void* PyGILState_GetThisThreadState(void) { return (void*)8; }

__attribute__((noipa)) void _PyEval_EvalFrameDefault(void) {
    for (volatile long i = 0; i < 100000000; i++) continue;
}

int main(void) {
    _PyEval_EvalFrameDefault();
    return puts("ran") < 0;
}
