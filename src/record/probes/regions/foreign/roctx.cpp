// The ranges and marks of AMD's roctx. Its library still gets every call.
#include "record/probes/regions/foreign/foreign.hpp"

namespace parscope::regions::roctx {
namespace {

using runtime::Arguments;
using runtime::Trampoline;

Text message_in(const Arguments& arguments) { return text_at(pointer_in<const char>(arguments[0])); }

constexpr Wrapped functions[] = {
    {"roctxRangePushA",
     [](Trampoline& trampoline, Arguments& arguments) {
         begin_foreign(Family::roctx, 0, message_in(arguments));
         pass_on(trampoline, arguments, 0);
     }},
    {"roctxRangePop",
     [](Trampoline& trampoline, Arguments& arguments) {
         pass_on(trampoline, arguments, 0);
         end_foreign(Family::roctx, 0);
     }},
    {"roctxRangeStartA",
     [](Trampoline& trampoline, Arguments& arguments) {
         const Text message = message_in(arguments);
         pass_on(trampoline, arguments, 0);
         start_foreign_range(Family::roctx, arguments.result(), message);
     }},
    {"roctxRangeStop",
     [](Trampoline& trampoline, Arguments& arguments) {
         end_foreign_range(Family::roctx, arguments[0]);
         pass_on(trampoline, arguments, 0);
     }},
    {"roctxMarkA",
     [](Trampoline& trampoline, Arguments& arguments) {
         mark_foreign(message_in(arguments));
         pass_on(trampoline, arguments, 0);
     }},
};

}  // namespace

PARSCOPE_SYMBOL_PATCHER(patcher_for<functions, schema::Probe::roctx>());

}  // namespace parscope::regions::roctx
