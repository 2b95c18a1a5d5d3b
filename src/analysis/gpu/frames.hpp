// A thread that waits for a GPU spins in nameless code of NVIDIA's. Its samples belong to the function that it called.
#pragma once

#include <algorithm>
#include <span>

#include "analysis/table/format.hpp"
#include "schema/glibc.hpp"
#include "store/model/code.hpp"

namespace parscope::analysis {

class CudaFrames {
public:
    explicit CudaFrames(const model::Code& code) : code_(code) {
        for (uint32_t binary = 0; binary < code.binaries.size(); binary++) {
            const std::string name = code.module_name(binary);
            owners_.push_back(table::starts_with_any(name, {"libcuda.", "libcudart.", "libcupti.", "libcublas",
                                                            "libcufft.", "libcusolver", "libcusparse."})
                                  ? nvidia
                              : schema::is_glibc(name) ||
                                      table::starts_with_any(name, {"[vdso]", "libparscope", "libnvidia"})
                                  ? anyone
                                  : program);
        }
    }

    // How many of a stack's frames, outermost first, are worth showing. All are, if CUDA has called the program back.
    size_t shown(std::span<const LocationId> frames) const {
        const auto is_static = [&](LocationId frame) { return name_at(frame).starts_with("libcudart_static"); };
        const auto first = std::ranges::find_if(
            frames, [&](LocationId frame) { return owner_of(frame) == nvidia || is_static(frame); });
        const auto is_programs = [&](LocationId frame) { return owner_of(frame) == program && !is_static(frame); };
        if (first == frames.end() || std::any_of(first, frames.end(), is_programs)) return frames.size();
        const bool has_named_caller = first != frames.begin() && name_at(first[-1]).starts_with("cuda");
        const bool is_nameless = is_static(*first) || (has_named_caller && !name_at(*first).starts_with("cu"));
        return first - frames.begin() + (is_nameless && first != frames.begin() ? 0 : 1);
    }

private:
    enum Owner : uint8_t { program, nvidia, anyone };

    Owner owner_of(LocationId frame) const { return owners_[code_.locations[frame].binary]; }

    const std::string& name_at(LocationId frame) const {
        const std::vector<model::Place>& places = code_.locations[frame].places;
        return code_.name_of(places.empty() ? FunctionId(0) : places.back().function);
    }

    const model::Code& code_;
    std::vector<Owner> owners_;  // by binary
};

}  // namespace parscope::analysis
