// The stack that a thread's handler runs on, since the thread's own may have no room for the kernel's signal frame.
// The program does not see it, and one that the program sets up takes its place.
#pragma once

namespace parscope::sampler {

class SignalStack {
public:
    // False if the thread is left without one that is large enough.
    bool install();
    void remove();

private:
    void* memory_ = nullptr;
};

}  // namespace parscope::sampler
