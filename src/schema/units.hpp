// Units and identities, as types that cannot be mixed up.
#pragma once

#include <concepts>
#include <cstdint>
#include <limits>
#include <string_view>

namespace parscope {

// An integer of one kind. It can be read as a plain number, such as an index, but only a constant becomes one by
// itself, and two kinds can be neither compared nor added. Like an integer it begins unset, so that it may lie in
// shared memory.
template <class Kind, std::integral Integer>
class Distinct {
public:
    Distinct() = default;

    template <class Number>
    requires std::is_arithmetic_v<Number> || std::is_enum_v<Number>
    constexpr explicit Distinct(Number number) : value_(static_cast<Integer>(number)) {}

    template <class = void>
    consteval Distinct(__int128 constant) : value_(static_cast<Integer>(constant)) {}

    template <class Other, class OtherInteger>
    Distinct(Distinct<Other, OtherInteger>) = delete;

    constexpr operator Integer() const { return value_; }

    constexpr Distinct operator-() const { return Distinct(-value_); }
    constexpr Distinct& operator++() { return *this += 1; }
    constexpr Distinct& operator--() { return *this -= 1; }
    constexpr Distinct operator++(int) { return ++*this - 1; }
    constexpr Distinct operator--(int) { return --*this + 1; }

    // clang-format off
    template <class T> static constexpr bool is_addable = std::integral<T> || std::same_as<T, Distinct>;
    template <class T> requires is_addable<T> constexpr Distinct operator+(T b) const { return Distinct(value_ + Integer(b)); }
    template <class T> requires is_addable<T> constexpr Distinct operator-(T b) const { return Distinct(value_ - Integer(b)); }
    template <class T> requires is_addable<T> constexpr Distinct operator%(T b) const { return Distinct(value_ % Integer(b)); }
    template <class T> requires is_addable<T> constexpr Distinct& operator+=(T b) { return *this = *this + b; }
    template <class T> requires is_addable<T> constexpr Distinct& operator-=(T b) { return *this = *this - b; }
    // clang-format on
    constexpr Distinct operator*(std::integral auto factor) const { return Distinct(value_ * Integer(factor)); }
    constexpr Distinct operator/(std::integral auto parts) const { return Distinct(value_ / Integer(parts)); }
    constexpr Distinct& operator*=(std::integral auto factor) { return *this = *this * factor; }
    constexpr Distinct& operator/=(std::integral auto parts) { return *this = *this / parts; }
    template <std::integral Factor, std::same_as<Distinct> Same>
    friend constexpr Distinct operator*(Factor factor, Same number) {
        return number * factor;
    }

private:
    Integer value_;
};

#define PARSCOPE_NO_MIXING(operation)                                                                                 \
    template <class Kind, class Integer, class Other, class Another>                                                  \
    requires(!std::same_as<Kind, Other>) bool operator operation(Distinct<Kind, Integer>, Distinct<Other, Another>) = \
        delete
PARSCOPE_NO_MIXING(+);
PARSCOPE_NO_MIXING(-);
PARSCOPE_NO_MIXING(==);
PARSCOPE_NO_MIXING(!=);
PARSCOPE_NO_MIXING(<);
PARSCOPE_NO_MIXING(<=);
PARSCOPE_NO_MIXING(>);
PARSCOPE_NO_MIXING(>=);
#undef PARSCOPE_NO_MIXING

// The integer that holds a plain or a distinct one, or an enumeration.
template <class Number>
struct Underlying
    : std::conditional_t<std::is_enum_v<Number>, std::underlying_type<Number>, std::type_identity<Number>> {};
template <class Kind, class Integer>
struct Underlying<Distinct<Kind, Integer>> : std::type_identity<Integer> {};

template <class Number>
concept Whole = std::integral<typename Underlying<Number>::type>;

using Nanoseconds = Distinct<struct NanosecondsKind, int64_t>;

// Of a process's clock, which is the cycle counter where that can be trusted. Only the collector knows their length.
using Ticks = Distinct<struct TicksKind, uint64_t>;

// In MPI_COMM_WORLD.
using Rank = Distinct<struct RankKind, int32_t>;

// The code that a run's processes ran. Number 0 of each is "unknown".
using FunctionId = Distinct<struct FunctionKind, uint32_t>;
using FileId = Distinct<struct SourceFileKind, uint32_t>;
using LocationId = Distinct<struct LocationKind, uint32_t>;
using StackId = Distinct<struct StackKind, uint32_t>;
using SiteId = Distinct<struct SiteKind, uint32_t>;

constexpr double seconds(Nanoseconds time) { return static_cast<double>(time) / 1e9; }

}  // namespace parscope

template <class Kind, class Integer>
struct std::hash<parscope::Distinct<Kind, Integer>> : std::hash<Integer> {};

template <class Kind, class Integer>
struct std::numeric_limits<parscope::Distinct<Kind, Integer>> : std::numeric_limits<Integer> {
    static constexpr auto min() { return parscope::Distinct<Kind, Integer>(std::numeric_limits<Integer>::min()); }
    static constexpr auto max() { return parscope::Distinct<Kind, Integer>(std::numeric_limits<Integer>::max()); }
};
