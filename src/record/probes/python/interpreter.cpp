// Finds CPython among the process's libraries, by the symbols that it exports to its extensions, and tells the runtime
// and the collector where its frames are.
#include <cstring>
#include <optional>

#include "record/runtime/left_off.hpp"
#include "record/runtime/linked_object.hpp"
#include "record/runtime/memory.hpp"
#include "record/runtime/own_stack.hpp"
#include "record/runtime/probe.hpp"
#include "record/runtime/process.hpp"
#include "record/runtime/python_frames.hpp"
#include "record/runtime/shared.hpp"
#include "record/runtime/unwind/placement.hpp"

namespace parscope::python {
namespace {

using runtime::LinkedObject;
using runtime::Python;

// One that was loaded before measuring began. Its version may be unknown.
constinit std::optional<Python> unannounced;

uint64_t address_of(const LinkedObject& object, const runtime::SymbolName& name) {
    return reinterpret_cast<uint64_t>(object.find(name).address);
}

// A program that embeds Python may have its own copy of a variable, which the library then uses too.
uint64_t variable_of(const LinkedObject& library, const runtime::SymbolName& name) {
    uint64_t in_program = 0;
    runtime::find_loaded([&](const dl_phdr_info& first) {
        const LinkedObject program(first);
        if (program.needs(library)) in_program = address_of(program, name);
        return true;
    });
    return in_program != 0 ? in_program : address_of(library, name);
}

// Before 3.11 only a call would give the version, so it goes by a function that each one brought.
Layout layout_of(const LinkedObject& object, uint64_t state) {
    if (const auto* version = static_cast<const uint64_t*>(object.find("Py_Version").address))
        return *version >> 16 >= 0x30d ? layout_described_by(reinterpret_cast<const void*>(state))
                                       : layout_before_3_13(*version >> 16 & 0xff);
    return layout_before_3_13(object.find("PyIter_Send")       ? 10
                              : object.find("PyFrame_GetCode") ? 9
                              : object.find("PyConfig_Clear")  ? 8
                                                               : 0);
}

Python describe(const LinkedObject& object) {
    Python python{};
    Interpreter& interpreter = python.interpreter;
    interpreter.runtime = variable_of(object, "_PyRuntime");
    interpreter.code_type = variable_of(object, "PyCode_Type");
    object.for_each_symbol([&](const char* name, const Elf64_Sym& symbol) {
        if (strcmp(name, "_PyEval_EvalFrameDefault") == 0)
            interpreter.evaluator = {address_of(object, name), symbol.st_size};
    });
    python.own_thread = reinterpret_cast<uintptr_t (*)()>(object.function("PyGILState_GetThisThreadState"));
    for (const char* name : {"_Py_IsFinalizing", "Py_IsFinalizing"})
        if (void* function = object.function(name)) python.is_finalizing = reinterpret_cast<int (*)()>(function);
    if (interpreter.runtime != 0 && interpreter.code_type != 0 && interpreter.evaluator.start != 0 &&
        python.own_thread != nullptr && python.is_finalizing != nullptr)
        interpreter.layout = layout_of(object, interpreter.runtime);
    return python;
}

// A stripped binary has no name for a function's cold part. It is where most of the function's jumps out of itself
// lead, and bytes that only look like x86-64's jumps lead nowhere in particular.
CodeRange cold_part_of(CodeRange function, const runtime::Placement& placement) {
    constexpr int clear_lead = 12;
    const auto* const bytes = reinterpret_cast<const uint8_t*>(function.start);
    CodeRange favourite;
    int lead = 0;
    for (uint64_t at = 1; at + 5 <= function.size && lead < clear_lead; at++) {
        if (bytes[at] != 0xe9 && (bytes[at - 1] != 0x0f || bytes[at] >> 4 != 8)) continue;
        int32_t distance = 0;
        memcpy(&distance, bytes + at + 1, sizeof distance);
        const uint64_t target = function.start + at + 5 + distance;
        if (function.holds(target) || !placement.mapped.holds(target)) continue;
        if (lead == 0) {
            const runtime::Range entry = runtime::between_entries(placement.table, target);
            favourite = {entry.low, entry.high - entry.low};
        }
        lead += favourite.holds(target) ? 1 : lead != 0 ? -1 : 0;
    }
    return lead == clear_lead ? favourite : CodeRange();
}

void announce() {
    if (runtime::is_left_off(schema::Probe::python)) return;
    if (unannounced && unannounced->interpreter.layout.minor == 0)
        return runtime::count_loss(schema::Loss::python_frames);
    if (Python* python = unannounced ? runtime::make<Python>() : nullptr) {
        *python = *unannounced;
        Interpreter& interpreter = python->interpreter;
        const runtime::Placement placement = runtime::placement_of(interpreter.evaluator.start);
        const std::string_view file = runtime::file_name_of_module(placement.module);
        if (file.empty()) return;
        interpreter.has_own_file = file.starts_with("python") || file.starts_with("libpython");
        interpreter.cold_evaluator = cold_part_of(interpreter.evaluator, placement);
        python->evaluator = placement.locate(interpreter.evaluator.start);
        python->unloads = runtime::unloads;
        runtime::followed_python = python;
        unannounced.reset();
    }
    if (const Python* python = runtime::followed_python) runtime::header().python = python->interpreter;
}

// The loader binds all to the first of two, so a second is followed only once that has been unloaded.
void note_object(const LinkedObject& object) {
    static constexpr runtime::SymbolName cpythons = "Py_Initialize";
    static constexpr runtime::SymbolName pypys = "PyPy_IsInitialized";
    if (unannounced || !(object.function(cpythons) != nullptr || object.function(pypys) != nullptr)) return;
    runtime::on_own_stack([&] {
        const Python* earlier = runtime::followed_python;
        if (earlier != nullptr && runtime::locate_code(earlier->interpreter.evaluator.start) == earlier->evaluator)
            return;
        unannounced = describe(object);
        if (runtime::shared.base != nullptr) announce();
    });
}

PARSCOPE_PROBE(.begin_process = announce, .note_object = note_object);

}  // namespace
}  // namespace parscope::python
