// Tells a program's static arrays apart, though only the collector knows their names.
#pragma once

#include "record/channel/layout.hpp"

namespace parscope::mpi {

// Addresses that belong to one symbol, or to none.
struct StaticData {
    channel::CodeAddress begin;
    channel::CodeAddress end;
    channel::CodeAddress place;  // for the collector to name; 0 if there are too many
};

// The first few hundred addresses stand for themselves. A program that sends from more, such as from each row of a
// matrix, has its symbol table read for the bounds.
StaticData static_data_at(channel::CodeAddress address);

}  // namespace parscope::mpi
