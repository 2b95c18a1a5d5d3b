// Compiles a behaviour once more for each of its frequent functions, so that where the arguments are and what they mean
// is settled before the program runs.
#pragma once

#include "record/probes/mpi/call.hpp"

namespace parscope::mpi {

// Functions of one behaviour that agree in these, and have counts of `int`, are treated alike. All else about a
// function is read from its site.
struct Form {
    uint8_t arity;
    Pattern pattern = {};
    Mode mode = blocking;
};

// `Body::run<arity>(call)` is the behaviour.
template <class Body, bool concurrent>
[[gnu::noinline, gnu::flatten]] Word in_any_form(runtime::Thread& thread, CallSite& site, Word* arguments) {
    Call call(thread, site, arguments, concurrent);
    return Body::template run<Call::any_arity>(call);
}

template <class Body>
Word in_any_form(runtime::Thread& thread, CallSite& site, Word* arguments) {
    return (world.concurrent ? in_any_form<Body, true> : in_any_form<Body, false>)(thread, site, arguments);
}

template <class Body, Form form>
[[gnu::flatten]] Word in_form(runtime::Thread& thread, CallSite& site, Word* arguments) {
    static constexpr Function like{.arity = form.arity, .mode = form.mode, .pattern = form.pattern};
    if (world.concurrent) [[unlikely]]
        return in_any_form<Body, true>(thread, site, arguments);
    Call call(thread, site, like, arguments, false);
    return Body::template run<form.arity>(call);
}

// For a site's first call. The later ones go straight to the code for its form.
template <class Body, Form... forms>
Word choose_form(runtime::Thread& thread, CallSite& site, Word* arguments) {
    const Function& function = *site.function;
    [[maybe_unused]] const auto choose = [&](Form form, Behaviour* compiled) {
        if (!function.large && function.arity == form.arity && function.pattern == form.pattern &&
            function.mode == form.mode)
            site.behave = compiled;
    };
    site.behave = in_any_form<Body>;
    (choose(forms, in_form<Body, forms>), ...);
    return site.behave(thread, site, arguments);
}

}  // namespace parscope::mpi
