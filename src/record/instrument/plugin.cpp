// The plug-in for GCC that makes a program report its routines and loops. `parscope flags` gives its arguments.
#include "record/instrument/markers.hpp"
#include "record/instrument/routines.hpp"

// GCC loads no plug-in without this.
int plugin_is_GPL_compatible;

namespace parscope {
namespace {

// `parscope flags` writes as %XX what a shell would not leave alone.
std::string decoded(const char* text) {
    std::string plain;
    for (; text != nullptr && *text != '\0'; text++) {
        const bool is_coded = text[0] == '%' && ISXDIGIT(text[1]) && ISXDIGIT(text[2]);
        plain += is_coded ? static_cast<char>(strtol(std::string(text + 1, 2).c_str(), nullptr, 16)) : *text;
        if (is_coded) text += 2;
    }
    return plain;
}

bool take_argument(const plugin_argument& argument) {
    const std::string key = argument.key;
    if (key == "loops") {
        choice.has_loops = true;
    } else if (key == "innermost") {
        choice.has_innermost = true;
    } else if (key == "only" || key == "skip") {
        (key == "only" ? choice.only : choice.skipped).push_back(decoded(argument.value));
    } else if (key == "load") {
        // The flags were for any compiler, and this one is for Clang.
        flag_instrument_function_entry_exit = 0;
    } else {
        return false;
    }
    return true;
}

}  // namespace
}  // namespace parscope

int plugin_init(plugin_name_args* plugin_info, plugin_gcc_version* version) {
    if (!plugin_default_version_check(version, &gcc_version)) {
        fprintf(
            stderr,
            "parscope: this plug-in was built for another GCC (%s). `parscope flags --compiler NAME` builds one for "
            "this compiler.\n",
            gcc_version.basever);
        return 1;
    }
    for (int i = 0; i < plugin_info->argc; i++) {
        if (parscope::take_argument(plugin_info->argv[i])) continue;
        fprintf(stderr, "parscope: the plug-in has no argument '%s'\n", plugin_info->argv[i].key);
        return 1;
    }
    parscope::register_markers(plugin_info->base_name);
    register_callback(
        plugin_info->base_name, PLUGIN_ALL_IPA_PASSES_START, [](void*, void*) { parscope::instrument_routines(); },
        nullptr);
    return 0;
}
