// Lets any CPython import the package `parscope`, while a program that never asks for it sees nothing: no variable, no
// entry in `sys.path` or `sys.meta_path`, no module. It works under -I and -S, and in an embedded interpreter.
//
// Every search for a module begins by asking `_imp.is_builtin`, so parscope stands before that function. It gets there
// as the interpreter starts, by way of the table of built-in modules, from which `marshal` is always initialised.
#include <utility>

#include "record/probes/regions/python_api.hpp"
#include "record/runtime/linked_object.hpp"
#include "record/runtime/probe.hpp"

namespace parscope::regions::cpython {
namespace {

// A `parscope` of the program's own, or one that pip has installed, comes first. Otherwise the installation's is the
// last thing on the path, until the search that is under way gets there. A mere folder of that name is no package.
constexpr const char* lending = R"(
import sys
from _frozen_importlib_external import PathFinder

class Lender:
    def find_spec(self, name, target=None):
        if name != "parscope":
            return None
        sys.path.remove("<parscope>")
        spec = PathFinder.find_spec(name, [folder])
        for key in ("<parscope>", folder):
            sys.path_importer_cache.pop(key, None)
        return spec

folder = library.decode(sys.getfilesystemencoding(), "surrogateescape").rpartition("/lib/parscope/")[0]
folder += "/lib/parscope/python"
specs = (finder.find_spec("parscope", None) for finder in sys.meta_path if hasattr(finder, "find_spec"))
if isinstance(sys.path, list) and "<parscope>" not in sys.path and not any(spec and spec.origin for spec in specs):
    sys.path_importer_cache["<parscope>"] = Lender()
    sys.path.append("<parscope>")
)";

constinit Pointer<Object*()> initialise_marshal = nullptr;
constinit Pointer<Object*(Object*, Object*)> next_is_builtin = nullptr;
constinit thread_local bool is_lending = false;

// False if that has raised an exception, such as KeyboardInterrupt.
bool lend_package() {
    constexpr int statements = 257;  // Py_file_input
    const char* library = "";
    runtime::find_loaded([&](const dl_phdr_info& loaded) {
        library = loaded.dlpi_name;
        return runtime::LinkedObject(loaded).holds(&api);
    });
    Object* names = api.Py_BuildValue("{sy}", "library", library);
    is_lending = true;
    Object* result = names == nullptr ? nullptr : api.PyRun_StringFlags(lending, statements, names, names, nullptr);
    is_lending = false;
    api.Py_DecRef(names);
    api.Py_DecRef(result);
    return result != nullptr;
}

Object* is_builtin(Object* module, Object* name) {
    ssize_t size = 0;
    const char* text = api.PyUnicode_AsUTF8AndSize(name, &size);
    if (text == nullptr) {
        api.PyErr_Clear();
    } else if (const std::string_view wanted(text, size);
               (wanted == "parscope" && !is_lending && !lend_package()) || (wanted == "_parscope" && !offer_calls())) {
        return nullptr;
    }
    return next_is_builtin(module, name);
}

// A built-in function's object begins with its definition, which all interpreters of the process share.
void stand_before_is_builtin() {
    Object* imp = api.PyImport_AddModule("_imp");
    Object* function = imp == nullptr ? nullptr : api.PyObject_GetAttrString(imp, "is_builtin");
    Object* header = function == nullptr ? nullptr : api.PyObject_GetAttrString(api.PyBaseObject_Type, "__basicsize__");
    if (void* const own = header == nullptr ? nullptr : api.PyCFunction_GetFunction(function)) {
        MethodDef& definition =
            **reinterpret_cast<MethodDef**>(reinterpret_cast<char*>(function) + api.PyLong_AsSsize_t(header));
        if (definition.function == own && definition.flags == MethodDef::takes_one) {
            next_is_builtin = reinterpret_cast<decltype(next_is_builtin)>(own);
            definition.function = reinterpret_cast<void*>(is_builtin);
        }
    }
    api.Py_DecRef(header);
    api.Py_DecRef(function);
    api.PyErr_Clear();
}

Object* initialise_marshal_after_parscope() {
    if (next_is_builtin == nullptr) stand_before_is_builtin();
    return initialise_marshal();
}

void notice_interpreter(const runtime::LinkedObject& object) {
    // The second came with 3.8.
    if (initialise_marshal != nullptr || !object.find("PyImport_Inittab") || !object.find("PyConfig_Clear")) return;
    bool has_all = true;
#define PARSCOPE_FIND(name, ...) \
    has_all &= (api.name = reinterpret_cast<decltype(api.name)>(object.find(#name).address)) != nullptr;
    PARSCOPE_CPYTHON(PARSCOPE_FIND)
#undef PARSCOPE_FIND
    for (Inittab* entry = has_all ? *api.PyImport_Inittab : nullptr; entry != nullptr && entry->name != nullptr;
         entry++)
        if (std::string_view(entry->name) == "marshal" && initialise_marshal == nullptr)
            initialise_marshal = std::exchange(entry->initialise, initialise_marshal_after_parscope);
}

PARSCOPE_PROBE(.note_object = notice_interpreter);

}  // namespace
}  // namespace parscope::regions::cpython
