// The module `_parscope`, through which the Python package reaches the regions. A call by `ctypes` would take longer
// than a whole region may.
#include <cstdlib>
#include <utility>

#include "record/clock/floating_point.hpp"
#include "record/probes/regions/notes.hpp"
#include "record/probes/regions/python_api.hpp"
#include "record/probes/regions/stack.hpp"

namespace parscope::regions::cpython {
namespace {

// A region's object is these bytes: its name, its file and its line, each with a zero after it.
struct RegionText {
    Text name;

    const char* file() const { return name.data() + name.size() + 1; }
    int line() const { return static_cast<int>(strtol(file() + strlen(file()) + 1, nullptr, 10)); }
};

// The name is null if that has raised an exception.
RegionText text_of_region(Object* region) {
    char* bytes = nullptr;
    ssize_t size = 0;
    return {api.PyBytes_AsStringAndSize(region, &bytes, &size) == 0 ? Text(bytes) : Text()};
}

// Coroutines may have one region open several times, and end those calls in any order. The stack keeps the time in
// which any is open, so an end takes its innermost frame of that region. But a call's own start goes by the Python
// frame that holds its `with`, which is the `tag`. A frame that has overlapped another has its start as its `caller`.
CallStart* start_of(Tree& tree, uint64_t key, uintptr_t owner) { return tree.python_calls.insert(fold(key, owner)); }

void note_overlap(Tree& tree, Frame& frame) {
    if (frame.family != Family::python || frame.clocking == Clocking::none || frame.caller != 0) return;
    const Ticks began = frame.start - frame.earlier;
    frame.caller = static_cast<uintptr_t>(began);
    if (CallStart* start = start_of(tree, frame.key, frame.tag)) start->time = began;
}

// If another function ends the call than began it, as with an ExitStack, the calls are taken to nest.
void end_overlapping(Tree& tree, Frame& frame, uintptr_t owner) {
    CallStart* start = start_of(tree, frame.key, owner);
    if (start != nullptr && start->is_spent()) start = start_of(tree, frame.key, frame.tag);
    const Ticks began =
        start != nullptr && !start->is_spent() ? std::exchange(start->time, Ticks(0)) : Ticks(frame.caller);
    if (frame.node->open > 1) {
        add_call(*frame.node->metrics, time_now(tree) - began);
    } else {
        frame.earlier = frame.start - began;  // it may wrap around, and the sum is right
    }
}

// Asking for the frame may run the collector of garbage, and so the program's code.
Object* enter_region(Object* self, Object* /*nothing*/) {
    const RegionText region = text_of_region(self);
    if (region.name.data() == nullptr) return nullptr;
    const auto owner = reinterpret_cast<uintptr_t>(api.PyEval_GetFrame());
    const auto naming = [&] { return Naming{or_no_name(region.name), Kind::region, region.file(), region.line()}; };
    if (const Entered tree; tree && begin_region(*tree, hash_of(region.name), Family::python, owner, naming) != 0) {
        Frame& frame = *tree->top;
        frame.caller = 0;
        if (frame.node->open > 1 && frame.clocking != Clocking::none) [[unlikely]] {
            if (Frame* outer =
                    innermost(*tree, [&](const Frame& open) { return open.node == frame.node && &open != &frame; }))
                note_overlap(*tree, *outer);
            note_overlap(*tree, frame);
        }
    }
    return none();
}

// It goes by the name, since the regions of generators and coroutines need not nest.
Object* exit_region(Object* self, Object* const* /*exception*/, ssize_t /*count*/) {
    const RegionText region = text_of_region(self);
    if (region.name.data() == nullptr) return nullptr;
    const auto owner = reinterpret_cast<uintptr_t>(api.PyEval_GetFrame());
    if (const Entered tree; tree && !ends_too_deep(*tree)) {
        const uint64_t key = hash_of(region.name);
        if (Frame* frame =
                innermost(*tree, [&](const Frame& open) { return open.family == Family::python && open.key == key; })) {
            if (frame->caller != 0 && frame->clocking != Clocking::none) [[unlikely]]
                end_overlapping(*tree, *frame, owner);
            end_frame(*tree, *frame);
        } else {
            warn_unbalanced("parscope.region", region.name, region.file(), region.line());
        }
    }
    return none();
}

Object* add_region_methods(Object* /*module*/, Object* type) {
    static MethodDef methods[] = {{"__enter__", reinterpret_cast<void*>(enter_region), MethodDef::takes_nothing},
                                  {"__exit__", reinterpret_cast<void*>(exit_region), MethodDef::takes_array}};
    for (MethodDef& definition : methods) {
        Object* method = api.PyDescr_NewMethod(type, &definition);
        const bool is_set = method != nullptr && api.PyObject_SetAttrString(type, definition.name, method) == 0;
        api.Py_DecRef(method);
        if (!is_set) return nullptr;
    }
    return none();
}

Object* note_mark(Object* /*module*/, Object* arguments) {
    const char* text = nullptr;
    if (api.PyArg_ParseTuple(arguments, "y", &text) == 0) return nullptr;
    if (const Entered tree; tree) mark(*tree, text);
    return none();
}

Object* note_progress(Object* /*module*/, Object* arguments) {
    const char* name = nullptr;
    double done = 0;
    double total = 0;
    if (api.PyArg_ParseTuple(arguments, "ydd", &name, &done, &total) == 0) return nullptr;
    if (const Entered tree; tree) clock::keeping_float_state([&] { report_progress(name, done, total); });
    return none();
}

Object* note_parameter(Object* /*module*/, Object* arguments) {
    const char* name = nullptr;
    const char* value = nullptr;
    const char* usual = nullptr;
    if (api.PyArg_ParseTuple(arguments, "yyy", &name, &value, &usual) == 0) return nullptr;
    if (const Entered tree; tree) set_parameter(name, value, usual);
    return none();
}

}  // namespace

bool offer_calls() {
    static MethodDef functions[] = {
        {"add_region_methods", reinterpret_cast<void*>(add_region_methods), MethodDef::takes_one},
        {"mark", reinterpret_cast<void*>(note_mark), MethodDef::takes_tuple},
        {"progress", reinterpret_cast<void*>(note_progress), MethodDef::takes_tuple},
        {"parameter", reinterpret_cast<void*>(note_parameter), MethodDef::takes_tuple},
        {}};
    Object* module = api.PyImport_AddModule("_parscope");
    return module != nullptr && api.PyModule_AddFunctions(module, functions) == 0;
}

}  // namespace parscope::regions::cpython
