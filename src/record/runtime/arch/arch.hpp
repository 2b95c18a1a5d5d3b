// All that differs between processors. Each has a folder here, with its assembly and a `cpu.hpp` that defines these:
//
//   elf_machine, *_relocation      ELF's numbers: for a PLT's slot, a GOT's, and a pointer in data
//   first_glibc*                   the oldest versions of glibc's symbols
//   audit_architecture, *_call     the kernel's number for it, and the system calls that libc's functions make
//   system_call                    enters the kernel, and returns minus the error
//   ask_valgrind                   by valgrind's protocol: on a real CPU these instructions do nothing, and give 0
//   cycle_counter, clock_source    the counter, and the kernel's name for it between spaces
//   has_steady_cycle_counter       it may be read, and runs at one rate
//   counter_may_be_slow            it may tick less than once a nanosecond; `counter_frequency` then says how often
//   float_state                    rounding, traps and flags. The usual one is the default after an inexact result
//   register_count, ...            the integer registers, by their DWARF numbers
//   copy_registers                 from a signal's context; it returns the program counter
//   capture_registers              likewise the preserved ones, of the function that this is inlined into
//   callers_stack_pointer          of the function that this is inlined into, which has a frame pointer
//   vector_length_register, ...    the DWARF number of one that sizes frames, or 0; and its value, or 0 without one
//   without_signature              a return address without what pointer authentication has added
//   sigreturn_code                 the kernel's code that ends a handler, or 0 where that has a whole unwind table
//   tid_in_pthread                 where every glibc keeps a thread's id, from its `pthread_t`
//   red_zone, shift_context        for moving a signal's frame to another stack
//   follows_call_through_pointer   of a return address
//   target_of_direct_call          of eight bytes of code that end at an address, or 0; likewise `is_indirect_call`
//   is_jump                        they begin a PLT entry or a tail call
//   jump_to                        code that can stand at the start of any function, and leads its calls there
#pragma once

#if defined(__x86_64__)
#include "record/runtime/arch/x86_64/cpu.hpp"
#elif defined(__aarch64__)
#include "record/runtime/arch/aarch64/cpu.hpp"
#else
#error "parscope runs on x86-64 and AArch64 only"
#endif
