// Steps from a frame to its caller's by a binary's .eh_frame. libdwfl would do that too, but it reads every binary
// again for each process and cannot tell the end of a stack from a register that it lacks.
#pragma once

#include <elfutils/libdw.h>

#include "record/symbols/elf_file.hpp"
#include "record/symbols/thread_snapshot.hpp"

namespace parscope::symbols {

struct Step {
    enum class Result { caller, outermost, lost };

    Result result = Result::lost;
    Registers caller;
    bool from_signal = false;  // the caller was interrupted, so its program counter is no return address
};

// Only for a thread at the kernel's code that ends a handler, where that code has no unwind table.
std::optional<Step> leave_signal_frame(const Registers& registers, const StackCopy& stack);

class FrameRules {
public:
    // Reads all that it will need. Without a file, every step is lost.
    explicit FrameRules(std::unique_ptr<ElfFile> file);

    // The address, as linked, of the byte at `offset` in the file.
    std::optional<uint64_t> address_of(uint64_t offset) const;

    Step step(uint64_t address, const Registers& registers, const StackCopy& stack) const;

private:
    std::unique_ptr<ElfFile> file_;
    std::unique_ptr<Dwarf_CFI, decltype(&dwarf_cfi_end)> rules_{nullptr, dwarf_cfi_end};
    std::vector<GElf_Phdr> segments_;
};

}  // namespace parscope::symbols
