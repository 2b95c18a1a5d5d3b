// What a symbol's name says: which routine it is, and how its arguments are passed.
#pragma once

#include <algorithm>
#include <optional>

#include "record/probes/math/routine.hpp"

namespace parscope::math {

// A name that is put together from parts. One that would be too long is cut.
class Spelling {
public:
    Spelling() = default;
    Spelling(std::initializer_list<std::string_view> parts) {
        for (const std::string_view part : parts) {
            const size_t size = std::min(part.size(), sizeof letters_ - size_);
            std::copy_n(part.begin(), size, letters_ + size_);
            size_ += size;
        }
    }

    std::string_view text() const { return {letters_, size_}; }

private:
    char letters_[47] = {};
    uint8_t size_ = 0;
};

inline constexpr std::string_view vendor_prefixes[] = {"scipy_", ""};
inline constexpr std::string_view name_endings[] = {"_64_", "64_", "_64", "__", "_", ""};

enum class Interface : uint8_t { fortran, cblas, lapacke, lapacke_work };

struct AlgebraSymbol : NamedRoutine {
    Interface interface = Interface::fortran;
    std::string_view prefix;  // all that precedes the bare name
    std::string_view ending;

    // How the same library would spell another routine.
    Spelling sibling(std::string_view bare) const { return {prefix, bare, ending}; }
};

std::optional<AlgebraSymbol> as_algebra(std::string_view name);

struct FftSymbol {
    enum Action : uint8_t { plan, execute, destroy } action = plan;
    enum Form : uint8_t { fixed_rank, any_rank, many, guru, guru_64 } form = any_rank;
    uint8_t rank = 0;  // where it is fixed
    bool is_real = false;
    bool is_fortran = false;  // the old interface, in which the plan comes first and all is passed by reference
    std::string_view prefix;
    std::string_view ending;

    Spelling sibling(std::string_view bare) const { return {prefix, bare, ending}; }
};

std::optional<FftSymbol> as_fft(std::string_view name);

}  // namespace parscope::math
