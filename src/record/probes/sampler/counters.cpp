#include "record/probes/sampler/counters.hpp"

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <utility>

#include "record/channel/kernel_counters.hpp"
#include "record/channel/settings.hpp"
#include "record/probes/sampler/papi.hpp"
#include "record/runtime/memory.hpp"
#include "record/runtime/proxy.hpp"
#include "record/runtime/shared.hpp"
#include "record/runtime/task_file.hpp"

namespace parscope::sampler {
namespace {

using channel::max_counters;
using channel::ProxyTask;
using schema::Loss;

struct Names {
    char text[2048] = {};
    const char* of[max_counters + 1] = {};  // and then the one to sample on
    size_t count = 0;
    size_t left_out = 0;
};
constinit Names names;
constinit Formula* formulas = nullptr;
constinit channel::Offset shared_formulas = 0;

void read_names() {
    const char* list = getenv(channel::counters_variable);
    if (list == nullptr) return;
    strncpy(names.text, list, sizeof names.text - 1);
    char* rest = nullptr;
    for (char* name = strtok_r(names.text, ",", &rest); name != nullptr; name = strtok_r(nullptr, ",", &rest)) {
        if (names.count < max_counters) {
            names.of[names.count++] = name;
        } else {
            names.left_out++;
        }
    }
}

}  // namespace

std::optional<EventCode> prepare_counters(const char* sample_on) {
    read_names();
    names.of[names.count] = sample_on;
    const size_t count = names.count + (sample_on != nullptr ? 1 : 0);
    if (count != 0) formulas = static_cast<Formula*>(runtime::allocate(count * sizeof(Formula)));
    if (formulas == nullptr) {
        runtime::count_loss(Loss::counters_not_started, std::exchange(names.count, 0));
        return std::nullopt;
    }
    for (size_t i = 0; i < count; i++)
        if (const channel::KernelCounter* own = channel::kernel_counter(names.of[i]))
            formulas[i] = {{{own->type, {own->config}, true, own->is_of_kernel}}, 1, "N0|"};
    if (std::any_of(formulas, formulas + count, [](const Formula& formula) { return formula.term_count == 0; }))
        look_up_counters({names.of, count}, formulas);
    if (sample_on == nullptr) return std::nullopt;
    const Formula& formula = formulas[names.count];
    if (formula.term_count != 1 || strcmp(formula.postfix, "N0|") != 0 || formula.terms[0].in_kernel_mode)
        return std::nullopt;
    return formula.terms[0];
}

bool has_counters() { return names.count != 0; }

void share_formulas() {
    if (!has_counters()) return;
    shared_formulas = runtime::take_buffer(names.count * sizeof(Formula));
    if (shared_formulas != 0) memcpy(runtime::shared.base + shared_formulas, formulas, names.count * sizeof(Formula));
}

// Threads that share a number share its records.
void begin_counting(CountedThread& thread, uint16_t number) {
    if (!has_counters()) return;
    if (std::exchange(thread.number, number) != number) thread.records = {};
    const pid_t id = runtime::own_thread_id();
    const int64_t counted =
        runtime::call_proxy(ProxyTask::start_counters, id, runtime::bytes_of(shared_formulas), names.count);
    size_t missing = names.count + names.left_out;
    for (size_t place = 0; place < names.count && counted > 0; place++) {
        if ((counted >> place & 1) == 0) continue;
        missing--;
        if (thread.records[place] == 0)
            thread.records[place] = runtime::add_record(channel::CounterRecord{
                .what = schema::Counted::hardware, .thread = number, .key = static_cast<int32_t>(place)});
    }
    thread.is_counted =
        counted > 0 && runtime::call_proxy(ProxyTask::place_counters, id, runtime::bytes_of(thread.records)) == 0;
    runtime::count_loss(Loss::counters_not_started, thread.is_counted ? missing : names.count + names.left_out);
}

void end_counting(CountedThread& thread) {
    if (std::exchange(thread.is_counted, false)) runtime::call_proxy(ProxyTask::end_counters, runtime::own_thread_id());
}

}  // namespace parscope::sampler
