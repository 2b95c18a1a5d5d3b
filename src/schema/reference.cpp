// Prints docs/metrics.md, the reference of record types, from their declarations.
#include <fmt/format.h>

#include <string>

namespace {

std::string page =
    R"(# The metrics of a run

This page is for those who read [a run's files](format.md) themselves. It is made from the declarations in `src/schema/`.

A record type is a kind of thing that is measured, such as a file, and each such thing is a series. Its labels never change.
A `count`, a `duration` and an `amount` only grow. A `level`, a `real`, a `length` of time and a `moment` hold their latest
value. Times are nanoseconds.
)";

template <class Record>
bool describe_record();

}  // namespace

#define PARSCOPE_DECLARED(Name) \
    ;                           \
    const bool is_described_##Name = describe_record<Name>()
#include "schema/topics.hpp"

namespace {

using namespace parscope::schema;

template <class Kind>
std::string when_absent(Kind /*kind*/) {
    return "";
}

template <class Kind, int64_t none>
std::string when_absent(NoneIf<Kind, none> /*kind*/) {
    return fmt::format(", {} for none", none);
}

template <class Kind>
std::string when_absent(Optional<Kind> /*kind*/) {
    return ", not in every run";
}

template <class Record>
bool describe_record() {
    constexpr const char* kinds[] = {"count", "duration", "amount", "level", "length", "moment", "real"};
    constexpr const char* owners[] = {"", "a process", "a node", "a process or a node"};
    page += fmt::format("\n## `{}`, of {}\n\n{}", Record::stored_as, owners[Record::traits & (of_process | of_node)],
                        Record::description);
    if (*Record::span_kinds != '\0') page += fmt::format(" Kinds of span: `{}`.", Record::span_kinds);
    if ((Record::traits & with_history) != 0) page += " Its history is kept.";
    std::string rows;
    Labels<Record>().for_each([&](const char* name, const char* about, auto& /*text*/) {
        rows += fmt::format("| `{}` | label | {} |\n", stored_name(name), about);
    });
    Stored<Record>().for_each([&]<class Kind>(Kind kind, const char* name, const char* about, auto& /*value*/) {
        rows +=
            fmt::format(fmt::runtime(Kind::side == 0 ? "| `{0}` " : "| `{0}00` to `{0}{1}{1}` "), name, Kind::side - 1);
        rows += fmt::format("| {}{} | {} |\n", kinds[static_cast<int>(Kind::stored)], when_absent(kind), about);
    });
    page += rows.empty() ? "\n" : "\n\n| Name | Kind | |\n|---|---|---|\n" + rows;
    return true;
}

}  // namespace

int main() { fmt::print("{}", page); }
