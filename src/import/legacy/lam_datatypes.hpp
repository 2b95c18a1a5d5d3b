// The sizes of the datatypes in LAM's traces, which count elements and not bytes.
#pragma once

#include "import/legacy/lam_file.hpp"

namespace parscope::importing {

// Reads a derived type's description, and returns its size if that is known.
std::optional<uint64_t> read_lam_datatype(BinaryFile& file);

// Of `count` elements of its datatype.
std::optional<uint64_t> bytes_of(const LamProcess& process, const LamRecord& record);

}  // namespace parscope::importing
