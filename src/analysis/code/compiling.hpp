// Tells a runtime's compiler from the code that it has made.
#pragma once

#include <span>

#include "store/model/code.hpp"

namespace parscope::analysis {

inline constexpr const char* compiling_name = "(compiling)";

class CompilerFrames {
public:
    explicit CompilerFrames(const model::Code& code);

    // How many of a stack's frames, outermost first, come before the compiler's.
    size_t before_compiler(std::span<const LocationId> frames) const;

    // Whether a frame only leads to the next, which has its name: a wrapper that unpacks a generated function's
    // arguments.
    bool is_wrapper(LocationId frame, LocationId callee) const;

    // What stands for the compiler's frames.
    const FunctionId compiling;

private:
    const model::Code& code_;
    std::vector<bool> is_compiler_;  // by location
};

}  // namespace parscope::analysis
