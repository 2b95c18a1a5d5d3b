#include "record/probes/exec/start.hpp"

#include <alloca.h>
#include <link.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <charconv>
#include <climits>
#include <cstring>
#include <span>
#include <string_view>
#include <utility>

#include "record/channel/loadable.hpp"
#include "record/probes/exec/variables.hpp"
#include "record/runtime/guards.hpp"
#include "record/runtime/linked_object.hpp"
#include "record/runtime/own_stack.hpp"
#include "record/runtime/probe.hpp"
#include "record/runtime/process.hpp"
#include "record/runtime/proxy.hpp"
#include "record/runtime/shared.hpp"
#include "record/runtime/task_file.hpp"
#include "record/runtime/thread.hpp"
#include "record/runtime/unwind/readable.hpp"

namespace parscope::exec {
namespace {

using channel::Loadable;
using runtime::Exec;

constinit const char* own_library = nullptr;

[[gnu::constructor]] void find_own_library() {
    if (const link_map* own = runtime::own_link_map()) own_library = own->l_name;
}

// A new root or another user may put it out of reach, and the loader would then complain on standard error.
bool can_reach_library() {
    return own_library == nullptr || syscall(SYS_faccessat, AT_FDCWD, own_library, R_OK) == 0 || errno == EPERM;
}

// Null if there is none.
void* map_room(size_t size) {
    const long room = syscall(SYS_mmap, 0, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return room == -1 ? nullptr : reinterpret_cast<void*>(room);
}

// The memory that a child of `vfork` maps stays with its parent's thread, whose variables it shares.
struct LeftBehind {
    void* room;
    size_t size;
    pid_t child;
};
constinit thread_local LeftBehind left_behind{};

void unmap_left_behind() {
    if (left_behind.room != nullptr && left_behind.child != getpid())
        syscall(SYS_munmap, std::exchange(left_behind.room, nullptr), left_behind.size);
}

PARSCOPE_PROBE(.end_thread = [](runtime::Thread&) { unmap_left_behind(); });

using Examine = Loadable(int folder, const char* path, bool follows_scripts);

// The collector's result is of no use if the path was cut, and it need not be asked about most folders of PATH.
Loadable examine_by_proxy(int /*folder*/, const char* path, bool /*follows_scripts*/) {
    if (syscall(SYS_faccessat, AT_FDCWD, path, F_OK) != 0) return Loadable::absent;
    const std::span name(path, strlen(path));
    if (name.size() >= sizeof channel::ProxyCall::data) return Loadable::unreadable;
    const int64_t found =
        runtime::call_proxy(channel::ProxyTask::examine_program, runtime::own_thread_id(), std::as_bytes(name));
    return found < 0 ? Loadable::unreadable : static_cast<Loadable>(found);
}

// As `execvp` looks for it.
Loadable examine_in_path(const char* name, Examine* examine_file) {
    const char* folders = visible_value("PATH");
    if (folders == nullptr) folders = "/bin:/usr/bin";
    const size_t name_size = strnlen(name, NAME_MAX) + 1;
    size_t longest = 0;
    for (const char* end = folders; *end != '\0'; end += *end == ':' ? 1 : 0) {
        longest = std::max(longest, strcspn(end, ":"));
        end += strcspn(end, ":");
    }
    if (longest > PATH_MAX || name_size > NAME_MAX) return Loadable::unreadable;
    char* const path = static_cast<char*>(alloca(longest + 1 + name_size));
    for (const char* folder = folders;; folder++) {
        char* end = path;
        while (*folder != ':' && *folder != '\0') *end++ = *folder++;
        if (end != path) *end++ = '/';
        memcpy(end, name, name_size);
        const Loadable found = examine_file(AT_FDCWD, path, true);
        if (found != Loadable::absent || *folder == '\0') return found;
    }
}

Loadable examine(const Program& program, Examine* examine_file = channel::examine_program) {
    if (program.is_searched && strchr(program.path, '/') == nullptr) return examine_in_path(program.path, examine_file);
    if (program.folder < 0 || *program.path != '\0') return examine_file(program.folder, program.path, true);
    char path[32] = "/proc/self/fd/";
    std::to_chars(path + strlen(path), std::end(path), program.folder);
    return channel::examine_program(AT_FDCWD, path, true);
}

// The process's other threads go on, and must not meet the descriptor.
Loadable examine_unnoticed(const Program& program) {
    Loadable found = Loadable::unreadable;
    const uint64_t before = channel::bytes_examined();
    runtime::on_own_stack(
        [&] { found = examine(program, runtime::is_only_thread() ? channel::examine_program : examine_by_proxy); });
    const runtime::Thread* thread = runtime::current_thread;
    if (thread != nullptr && thread->files.known_read != nullptr && runtime::is_measured_process())
        *thread->files.known_read += static_cast<int64_t>(channel::bytes_examined() - before);
    return found;
}

bool only_lists_libraries(const Program& program) {
    return channel::is_loader(program.path) && program.arguments != nullptr && program.arguments[0] != nullptr &&
           program.arguments[1] != nullptr && strcmp(program.arguments[1], "--list") == 0;
}

// After ALL, srun's list only adds what the environment lacks, so parscope's LD_PRELOAD would displace the job's.
bool adds_preload_by_srun(const Program& program) {
    if (strcmp(channel::file_name_in(program.path), "srun") != 0) return false;
    for (Words word = program.arguments; word != nullptr && *word != nullptr; word++)
        if (strstr(*word, "ALL,") != nullptr && strstr(*word, ",LD_PRELOAD=") != nullptr) return true;
    return false;
}

using schema::Loss;

std::optional<Loss> loss_for(Loadable found) {
    switch (found) {
        case Loadable::is_static: return Loss::missed_static;
        case Loadable::privileged: return Loss::missed_setuid;
        case Loadable::narrow: return Loss::missed_32_bit;
        case Loadable::other_machine: return Loss::missed_other_architecture;
        case Loadable::other_libc: return Loss::missed_other_libc;
        default: return std::nullopt;
    }
}

// Only the header is written to, so any child may do this, whichever memory it shares.
std::atomic<uint64_t>& counter_for(Loss loss, std::string_view program) {
    channel::Header& header = runtime::header();
    char name[sizeof header.named_losses[0].name] = {};
    char* const colon = std::ranges::copy(name_of(loss), name).out;
    *colon = ':';
    std::copy_n(program.begin(), std::min<size_t>(program.size(), std::end(name) - colon - 2), colon + 1);
    for (channel::NamedLoss& known : header.named_losses) {
        if (known.is_taken.exchange(1) == 0) memcpy(known.name, name, sizeof name);
        if (memcmp(known.name, name, sizeof name) == 0) return known.count;
    }
    return header.losses[Loss::missed_others];
}

}  // namespace

Start::Start(Exec how, const Program& program, Words environment)
    : how_(how), program_(program), given_(environment), environment_(environment) {
    const runtime::KeepErrno keep;
    if (own_variables().count == 0 || !runtime::is_page_readable(reinterpret_cast<uintptr_t>(program.path))) return;
    const Environment given(environment);
    if (!given.is_ours()) return;
    const Loadable found = how == Exec::spawns ? examine_unnoticed(program) : examine(program);
    // A spawned program may yet be found, from another folder.
    if (found == Loadable::absent && how == Exec::replaces) return;
    const std::optional<Loss> obstacle = !can_reach_library()            ? std::optional(Loss::missed_out_of_reach)
                                         : adds_preload_by_srun(program) ? std::optional(Loss::missed_environment)
                                                                         : std::nullopt;
    if (obstacle || given.only_lists() || only_lists_libraries(program)) {
        if (given.has_library()) change(given, &Environment::without_library);
        if (obstacle) count_as_missed(*obstacle);
    } else if (const std::optional<Loss> loss = loss_for(found)) {
        count_as_missed(*loss);
    } else if (!given.is_complete() && (found != Loadable::yes || !change(given, &Environment::completed))) {
        give_up();
    }
}

Start::~Start() {
    const runtime::KeepErrno keep;
    if (room_ == nullptr) return;
    if (left_behind.room == room_) left_behind.room = nullptr;
    syscall(SYS_munmap, room_, room_size_);
}

// Not on the stack, which may be a small one.
bool Start::change(const Environment& given, Words (Environment::*write)(void*) const) {
    unmap_left_behind();
    room_size_ = given.room();
    room_ = map_room(room_size_);
    if (room_ == nullptr) return false;
    if (how_ == Exec::replaces) left_behind = {room_, room_size_, getpid()};
    environment_ = (given.*write)(room_);
    return true;
}

void Start::give_up() {
    environment_ = given_;
    count_as_missed(Loss::missed_environment);
}

// Beforehand, since `exec` does not return.
void Start::count_as_missed(Loss loss) {
    if (runtime::shared.base == nullptr || count_ != nullptr) return;
    const bool has_name = *program_.path != '\0' || program_.arguments == nullptr || *program_.arguments == nullptr;
    count_ = &counter_for(loss, channel::file_name_in(has_name ? program_.path : *program_.arguments));
    ++*count_;
}

void Start::note_failure() {
    if (count_ != nullptr) --*std::exchange(count_, nullptr);
}

}  // namespace parscope::exec
