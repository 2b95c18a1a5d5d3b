// The table of MPI functions.
//
// Every argument of every MPI function is an integer, a handle or a pointer, and on 64-bit Linux each of those takes
// one register or one stack slot. So arguments travel as words, untouched, and one set of wrappers serves every ABI
// and every version of MPI, with no `mpi.h`. A test checks the table against real headers and libraries.
#pragma once

#include <cstdint>

#include "record/channel/layout.hpp"

namespace parscope::runtime {
struct Thread;
}

namespace parscope::mpi {

using Word = uintptr_t;
static_assert(sizeof(Word) == 8, "parscope measures 64-bit programs only");

// The upper half of a word that holds an `int` is undefined.
constexpr int as_int(Word word) { return static_cast<int>(word); }

template <class T>
T* as_pointer(Word word) {
    return reinterpret_cast<T*>(word);
}

constexpr bool succeeded(Word result) { return as_int(result) == 0; }

enum class Id : uint16_t {
#define PARSCOPE_MPI(name, ...) name,
#include "record/probes/mpi/functions.def"
#undef PARSCOPE_MPI
    count
};

// A function and the name that it was called by: twice its id for MPI_X, and one more for PMPI_X.
using EntryPoint = uint32_t;
constexpr EntryPoint entry_of(Id id, bool profiling) { return 2 * static_cast<EntryPoint>(id) + (profiling ? 1 : 0); }
constexpr Id id_of(EntryPoint entry) { return static_cast<Id>(entry / 2); }
constexpr bool is_profiling(EntryPoint entry) { return entry % 2 != 0; }

// In the last two, the request is the last argument.
enum Mode : uint8_t { blocking, immediate, persistent };

// Which arguments say how much data moves.
enum class Pattern : uint8_t {
    barrier,
    bcast,
    gather,
    gatherv,
    scatter,
    scatterv,
    allgather,
    allgatherv,
    alltoall,
    alltoallv,
    alltoallw,
    reduce,
    allreduce,
    reduce_scatter,
    reduce_scatter_block,
    scan,
    exscan,
    put,
    get,
    get_accumulate,
    fetch_and_op,
    compare_and_swap,
};

inline constexpr size_t max_arguments = 13;

struct CallSite;
using Behaviour = Word(runtime::Thread& thread, CallSite& site, Word* arguments);

struct Function {
    const char* profiling_name;  // PMPI_X
    Behaviour* behave;
    schema::Role role;
    uint8_t arity;
    bool large;           // its counts are MPI_Count
    bool may_go_untimed;  // it is local, and cannot be held up
    Mode mode;
    Pattern pattern;
    uint8_t over;    // the argument that is the communicator of a new window
    uint8_t result;  // the argument that receives a new handle, or a flag
    uint8_t count;   // the argument that says how much a file call or a local one moves; its datatype follows

    const char* name() const { return profiling_name + 1; }
};

const Function& function_of(Id id);

}  // namespace parscope::mpi
