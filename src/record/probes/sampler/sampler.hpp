// Takes samples of the calling thread's stack. All here is safe in a signal handler.
#pragma once

namespace parscope::sampler {

// While the program has given the calling thread a signal stack that is too small.
void pause_sampling(bool pauses);

// The kernel could not queue one.
void miss_sample();

// After glibc may have set its own handler.
void retake_signal();

// False also in a child of `vfork`, which shares its parent's memory and must change nothing in it.
bool is_sampled_process();

}  // namespace parscope::sampler
