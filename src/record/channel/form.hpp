// How a probe, or the collector, declares the figures that it keeps about each thing of one subject, such as a file:
//
//     #define FIGURES(X) X(count, writes) X(duration, writing)
//     PARSCOPE_FORM(FileFigures, "file", "path kind", "read write", totals, FIGURES);
//
// That is a struct of the figures. Their names go into the run with them, so a reader asks for them by name.
#pragma once

#include <cstdint>

namespace parscope::channel {

// Times are ticks in a process, and the node's nanoseconds in the collector. The first three only grow, and a reader
// takes what they gained in its range. Of the others it takes the last.
namespace figure {
using count = uint64_t;
using duration = uint64_t;
using amount = double;
using level = int64_t;
using length = uint64_t;  // of time
using moment = uint64_t;  // 0 is none
using real = double;
}  // namespace figure

inline constexpr uint32_t max_figures = 64;
inline constexpr uint32_t max_labels = 16;

}  // namespace parscope::channel

#define PARSCOPE_FIGURE_FIELD(kind, name) ::parscope::channel::figure::kind name;
#define PARSCOPE_FIGURE_WORDS(kind, name) " " #kind " " #name

// `texts` names an entry's texts, and `labels` the kinds of its spans. `kept` is `totals`, or `history` if a reader is
// to keep every reading.
#define PARSCOPE_FORM(Name, subject, texts, labels, kept, FIGURES)                                                \
    struct Name {                                                                                                 \
        static constexpr char form[] = subject "|" texts "|" labels "|" #kept "|" FIGURES(PARSCOPE_FIGURE_WORDS); \
        FIGURES(PARSCOPE_FIGURE_FIELD)                                                                            \
    }
