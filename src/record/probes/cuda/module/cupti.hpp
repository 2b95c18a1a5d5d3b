// CUPTI, loaded when CUDA starts. Every version from CUDA 11.8 to 13 will do, whichever the module was built with.
#pragma once

#include <cupti.h>

#include "record/probes/cuda/recorder.hpp"

namespace parscope::cuda {

#define PARSCOPE_CUPTI_FUNCTIONS(X)      \
    X(cuptiGetVersion)                   \
    X(cuptiGetResultString)              \
    X(cuptiGetLastError)                 \
    X(cuptiGetTimestamp)                 \
    X(cuptiGetDeviceId)                  \
    X(cuptiSubscribe)                    \
    X(cuptiUnsubscribe)                  \
    X(cuptiGetCallbackName)              \
    X(cuptiEnableCallback)               \
    X(cuptiActivityRegisterCallbacks)    \
    X(cuptiActivityEnable)               \
    X(cuptiActivityDisable)              \
    X(cuptiActivityGetNextRecord)        \
    X(cuptiActivityGetNumDroppedRecords) \
    X(cuptiActivityFlushAll)

struct Cupti {
#define PARSCOPE_POINTER(name) decltype(&::name) name;  // NOLINT(bugprone-macro-parentheses)
    PARSCOPE_CUPTI_FUNCTIONS(PARSCOPE_POINTER)
#undef PARSCOPE_POINTER
    decltype(&::cuptiFinalize) cuptiFinalize;  // measuring does not depend on it
    CUpti_SubscriberHandle subscriber;         // null unless it has been attached
    uint32_t version;
    char file[512];
};

extern constinit Cupti cupti;
extern constinit const Recorder* recorder;

// Loads one and subscribes. If it returns false, it has told the recorder why.
bool subscribe(CUpti_CallbackFunc callback);

// Whether the process has a shared CUPTI beside that one.
bool has_second_cupti();

// Tells the recorder that measuring has failed.
void note_refusal(const char* function, CUptiResult result);

// Neither its allocations nor its threads are taken for the program's, and it keeps `errno`.
template <class Work>
void as_own_work(Work work) {
    recorder->as_own_work([](void* given) { (*static_cast<Work*>(given))(); }, &work);
}

}  // namespace parscope::cuda
