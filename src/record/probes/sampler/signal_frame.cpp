#include "record/probes/sampler/signal_frame.hpp"

#include <cstddef>
#include <cstring>

#include "record/runtime/unwind/registers.hpp"

// As the assembly in record/runtime/arch has them.
static_assert(sizeof(parscope::sampler::Delivery) == 32 && SIG_SETMASK == 2);

namespace parscope::sampler {

bool is_kernels_frame(const char* frame, const siginfo_t* signal, const ucontext_t* context) {
    const void* first = arch::has_link_register ? static_cast<const void*>(signal) : context;
    return first == frame + (arch::has_link_register ? 0 : sizeof(void*));
}

// Where that stack has no room, the copy faults with all signals blocked. That is fatal, as the kernel's would be.
intptr_t move_to_interrupted_stack(char* frame, ucontext_t& context) {
    constexpr intptr_t alignment = 64;  // of the vector registers
    const auto bottom = reinterpret_cast<uintptr_t>(context.uc_stack.ss_sp);
    const size_t size = context.uc_stack.ss_size;
    const auto start = reinterpret_cast<uintptr_t>(frame);
    const uintptr_t interrupted = runtime::registers_in(context.uc_mcontext).sp();
    if (start - bottom >= size || interrupted - bottom - 1 < size) return 0;
    const intptr_t shift = static_cast<intptr_t>(interrupted - arch::red_zone - (bottom + size)) & -alignment;
    arch::shift_context(context.uc_mcontext, shift);
    memcpy(reinterpret_cast<char*>(start + shift), frame, bottom + size - start);
    return shift;
}

}  // namespace parscope::sampler
