// Notices a PETSc or a Caliper that is linked in, and so has no symbols to patch. Each asks for a variable as it
// starts, which shows even in a stripped program.
#include "record/probes/regions/foreign/foreign.hpp"
#include "record/runtime/guards.hpp"
#include "record/runtime/probe.hpp"

namespace parscope::regions::linked_in {
namespace {

struct Sign {
    const char* variable;
    const char* function;
    schema::Probe probe;
    schema::Loss loss;
};

constexpr Sign signs[] = {
    {"PETSC_OPTIONS", "PetscInitialize", schema::Probe::petsc, schema::Loss::petsc_linked_in},
    {"CALI_CONFIG", "cali_begin_region", schema::Probe::caliper, schema::Loss::caliper_linked_in},
};

const char* notice(const char* name, const char* /*value*/, const void* /*asker*/) {
    for (const Sign& sign : signs) {
        if (*name != *sign.variable || strcmp(name, sign.variable) != 0 || !is_on(sign.probe)) continue;
        const runtime::KeepErrno keep;
        if (Entered() && !is_in_a_library(sign.function)) runtime::count_loss(sign.loss);
    }
    return nullptr;
}

}  // namespace

PARSCOPE_PROBE(.answer_variable = notice);

}  // namespace parscope::regions::linked_in
