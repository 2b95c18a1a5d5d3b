// Caliper's regions. Its library still gets every call.
//
// All its annotations, in any language, lead to `Caliper::begin` and `Caliper::end`. Those whose value is a text are
// regions; the others are iterations' numbers and the like.
#include "record/probes/regions/foreign/foreign.hpp"

namespace parscope::regions::caliper {
namespace {

using runtime::Arguments;
using runtime::Trampoline;

// cali_variant_t
struct Variant {
    enum : uint8_t { string = 4 };

    uint8_t type;
    uint32_t size;
    const char* text;
};

// It changes with each call of those two. A library that was linked with -Bsymbolic calls them unseen.
constinit thread_local uint8_t inner_calls = 0;

// An attribute is one pointer.
uintptr_t attribute_in(const Arguments& arguments) { return *pointer_in<const uintptr_t>(arguments[1]); }

void begin_attribute(Trampoline& trampoline, Arguments& arguments) {
    inner_calls++;
    const Variant& value = *pointer_in<const Variant>(arguments[2]);
    if (value.type == Variant::string)
        begin_foreign(Family::caliper, attribute_in(arguments), as_kept({value.text, value.size}));
    pass_on(trampoline, arguments, 0);
}

void end_attribute(Trampoline& trampoline, Arguments& arguments) {
    inner_calls++;
    const uintptr_t attribute = attribute_in(arguments);
    pass_on(trampoline, arguments, 0);
    if (attribute != 0) end_foreign(Family::caliper, attribute);
}

template <bool begins>
void mark_in_c(Trampoline& trampoline, Arguments& arguments) {
    const char* const name = pointer_in<const char>(arguments[0]);
    const uint8_t before = inner_calls;
    pass_on(trampoline, arguments, 0);
    if (inner_calls != before) return;
    begins ? begin_foreign(Family::caliper, 0, text_at(name)) : end_foreign(Family::caliper, 0);
}

constexpr Wrapped functions[] = {
    {"cali_begin_region", mark_in_c<true>},
    {"cali_end_region", mark_in_c<false>},
    {"cali_begin_phase", mark_in_c<true>},
    {"cali_end_phase", mark_in_c<false>},
    {"cali_begin_comm_region", mark_in_c<true>},
    {"cali_end_comm_region", mark_in_c<false>},
    {"_ZN4cali7Caliper5beginERKNS_9AttributeERKNS_7VariantE", begin_attribute},
    {"_ZN4cali7Caliper3endERKNS_9AttributeE", end_attribute},
    {"_ZN4cali7Caliper20end_with_value_checkERKNS_9AttributeERKNS_7VariantE", end_attribute},
};

}  // namespace

PARSCOPE_SYMBOL_PATCHER(patcher_for<functions, schema::Probe::caliper>());

}  // namespace parscope::regions::caliper
