// A program or library whose addresses another tool has recorded, and their places in the run.
#pragma once

#include "import/importer.hpp"
#include "record/symbols/layout.hpp"
#include "record/symbols/symbols.hpp"

namespace parscope::importing {

bool is_elf_file(const Input& input);

class ProfiledProgram {
public:
    ProfiledProgram(std::string path, symbols::Layout layout);

    const std::string& path() const { return path_; }
    const symbols::Layout& layout() const { return layout_; }

    // The place in `layout().functions` of the one that holds `address`.
    std::optional<uint32_t> function_at(uint64_t address) const;

    // Code that was inlined belongs to the function that holds it, as it does for the tools.
    Place place_at(uint64_t address);

private:
    std::string path_;
    symbols::Layout layout_;
    symbols::Names names_;
};

// Throws unless it is a program that parscope can read.
symbols::Layout layout_of_program(const Input& input);

}  // namespace parscope::importing
