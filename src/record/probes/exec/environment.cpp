#include "record/probes/exec/environment.hpp"

#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <span>
#include <string_view>

#include "record/channel/settings.hpp"
#include "record/probes/exec/variables.hpp"
#include "record/runtime/unwind/readable.hpp"

namespace parscope::exec {
namespace {

using std::string_view;

// The marker, a second for padding, and the end.
constexpr size_t further_entries = Variables::capacity + 3;

string_view name_in(const char* entry) { return {entry, strcspn(entry, "=")}; }

// Entries, and after them the texts of the new ones.
class Writer {
public:
    Writer(void* room, std::span<char* const> given)
        : entries(static_cast<char**>(room)),
          count(given.size()),
          end_(reinterpret_cast<char*>(entries + count + further_entries)) {
        std::ranges::copy(given, entries);
    }

    char* begin_text() { return ++end_; }
    void write(std::initializer_list<string_view> parts) {
        for (const string_view part : parts) end_ = std::copy(part.begin(), part.end(), end_);
    }

    char** entries;
    size_t count;

private:
    char* end_;
};

}  // namespace

Environment::Environment(char* const* entries) : entries_(entries) {
    runtime::Readable array;
    runtime::Readable texts;
    const auto is_readable = [&](runtime::Readable& memory, const void* address) {
        uintptr_t word = 0;
        return entries == environ || memory.word(reinterpret_cast<uintptr_t>(address) & -sizeof word, word);
    };
    for (; entries != nullptr; count_++) {
        if (!is_readable(array, entries + count_)) return;
        if (entries[count_] == nullptr) break;
        if (!is_readable(texts, entries[count_])) return;
    }
    char* const* run = find(channel::run_variable);
    is_ours_ = run == nullptr || strcmp(strchr(*run, '=') + 1, own_value(channel::run_variable)) == 0;
    has_run_ = run != nullptr && find(channel::job_variable) != nullptr && find(channel::command_variable) != nullptr;
    has_library_ = find(preload_variable) != nullptr && own_item(*find(preload_variable)).begin != nullptr;
    lacks_item_ = std::ranges::any_of(own_variables(), [&](const char* own) { return is_list(own) && lacks(own); });
    only_lists_ = find("LD_TRACE_LOADED_OBJECTS") != nullptr;
}

char* const* Environment::find(const char* name) const {
    for (size_t place = count_; place-- > 0;)
        if (*entries_[place] == *name && value_if_named(entries_[place], name) != nullptr) return entries_ + place;
    return nullptr;
}

// A job that keeps the run's variables means to unset any other.
bool Environment::lacks(const char* own) const {
    char* const* given = find(own);
    return is_list(own) ? given == nullptr || own_item(*given).begin == nullptr : given == nullptr && !has_run_;
}

size_t Environment::room() const {
    size_t size = (count_ + further_entries) * sizeof(char*) + 2 * own_variables().size + 64;
    for (const char* entry : std::span(entries_, count_))
        if (is_list(entry) || value_if_named(entry, channel::hidden_variable) != nullptr) size += strlen(entry) + 2;
    return size;
}

char* const* Environment::completed(void* room) const {
    Writer writer(room, {entries_, count_});
    for (char* own : own_variables()) {
        if (!lacks(own)) continue;
        if (char* const* given = find(own)) {
            writer.entries[given - entries_] = writer.begin_text();
            writer.write({own, ":", value_if_named(*given, own)});
        } else {
            writer.entries[writer.count++] = own;
        }
    }
    char* const marker = writer.begin_text();
    writer.write({channel::hidden_variable, "="});
    for (const char* own : own_variables())
        if (lacks(own)) writer.write({name_in(own), ":"});
    // That of a launcher, which has left it to its ranks.
    if (char* const* earlier = find(channel::hidden_variable)) {
        writer.write({value_if_named(*earlier, channel::hidden_variable)});
        writer.entries[earlier - entries_] = marker;
    } else {
        writer.entries[writer.count++] = marker;
    }
    // An even number leaves room for whole pairs of the auxiliary vector.
    if ((writer.count - count_) % 2 != 0) writer.entries[writer.count++] = marker;
    return writer.entries;
}

char* const* Environment::without_library(void* room) const {
    Writer writer(room, {entries_, count_});
    char** const preload = writer.entries + (find(preload_variable) - entries_);
    const char* const entry = *preload;
    const Item item = own_item(entry);
    if (item.begin == value_if_named(entry, preload_variable) && *item.end == '\0') {
        std::copy(preload + 1, writer.entries + count_ + 1, preload);
    } else {
        *preload = writer.begin_text();
        writer.write({{entry, item.begin}, *item.end != '\0' ? item.end + 1 : ""});
    }
    return writer.entries;
}

}  // namespace parscope::exec
