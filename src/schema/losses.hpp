// The losses: what a process, a collector or the analysis could not measure. losses.def lists and explains them.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

namespace parscope::schema {

enum class Loss : uint8_t {
#define PARSCOPE_LOSS(name, what, why, remedy) name,
#include "schema/losses.def"
#undef PARSCOPE_LOSS
};

struct LossDescription {
    Loss loss;
    std::string_view name;
    const char* what;
    const char* why;
    const char* remedy;
};

inline constexpr LossDescription losses[] = {
#define PARSCOPE_LOSS(name, what, why, remedy) {Loss::name, #name, what, why, remedy},
#include "schema/losses.def"
#undef PARSCOPE_LOSS
};

inline constexpr size_t loss_count = std::size(losses);

constexpr const LossDescription& describe(Loss loss) { return losses[static_cast<size_t>(loss)]; }

// Its name in a run. Unlike `describe`, it brings neither explanations nor relocations into the measured program.
inline std::string_view name_of(Loss loss) {
    static constexpr char names[][32] = {
#define PARSCOPE_LOSS(name, what, why, remedy) #name,
#include "schema/losses.def"
#undef PARSCOPE_LOSS
    };
    return names[static_cast<size_t>(loss)];
}

// By its name in a run, which may go on with ":PROGRAM". Nothing for one that only a later parscope knows.
constexpr std::optional<Loss> loss_named(std::string_view name) {
    for (const LossDescription& known : losses)
        if (known.name == name.substr(0, name.find(':'))) return known.loss;
    return std::nullopt;
}

// A number for each loss.
template <class Number>
struct ByLoss {
    std::array<Number, loss_count> counts{};

    Number& operator[](Loss loss) { return counts[static_cast<size_t>(loss)]; }
    const Number& operator[](Loss loss) const { return counts[static_cast<size_t>(loss)]; }

    ByLoss& operator+=(const ByLoss& more) {
        for (size_t i = 0; i < loss_count; i++) counts[i] += more.counts[i];
        return *this;
    }
};

using LossCounts = ByLoss<uint64_t>;

}  // namespace parscope::schema
