// Prints how many bytes of a small stack each kind of call takes, the first time and later. The argument says whose the
// stack is: a thread's, a coroutine's or a signal handler's. Link it with -z now, or the loader takes the most.
#include <aio.h>
#include <fcntl.h>
#include <parscope.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <ucontext.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <string>

#include "check.h"

namespace {

constexpr size_t stack_size = 64 << 10;
constexpr char paint = 0x5a;

void* volatile block;
std::string long_path;
struct stat status;
aiocb request;
FILE* stream;
int file;
char array[4096];

struct Call {
    const char* name;
    void (*make)();
};

const Call calls[] = {
    {"nothing", [] {}},
    {"malloc", [] { block = malloc(100000); }},
    {"realloc", [] { block = realloc(block, 300000); }},
    {"free", [] { free(block); }},
    {"new", [] { block = new char[200000]; }},
    {"delete", [] { delete[] static_cast<char*>(block); }},
    {"open", [] { CHECK((file = open("data", O_CREAT | O_RDWR, 0600)) >= 0); }},
    {"write", [] { CHECK(write(file, "some", 4) == 4); }},
    {"aio_write",
     [] {
         request.aio_fildes = file;
         CHECK(aio_write(&request) == 0);
     }},
    {"aio_error",
     [] {
         while (aio_error(&request) != 0) sched_yield();
     }},
    {"close", [] { close(file); }},
    {"inherited", [] { CHECK(write(STDERR_FILENO, "", 0) == 0); }},
    {"stat", [] { stat("absent/file", &status); }},
    {"long_path", [] { stat(long_path.c_str(), &status); }},
    {"fopen", [] { CHECK((stream = fopen("text", "w")) != nullptr); }},
    {"fputs", [] { fputs("some", stream); }},
    {"fclose", [] { fclose(stream); }},
    {"usleep", [] { usleep(1500); }},
    {"poll", [] { poll(nullptr, 0, 2); }},
    {"begin", [] { parscope_begin("region"); }},
    {"flops", [] { parscope_add_flops(1); }},
    {"end", [] { parscope_end(); }},
    {"unbalanced", [] { parscope_end_at(nullptr, nullptr, 0); }},
    {"mark", [] { parscope_mark("mark"); }},
    {"progress", [] { parscope_progress("task", 1, 2); }},
    {"parameter", [] { parscope_parameter("name", "value", "usual"); }},
    {"name_array", [] { parscope_name_array(array, sizeof array, "array"); }},
    {"block_state", [] { parscope_block_state("matrix", 0, 0, "done"); }},
    {"pthread_create",
     [] {
         pthread_t thread;
         CHECK(pthread_create(
                   &thread, nullptr, [](void* none) { return none; }, nullptr) == 0);
         pthread_join(thread, nullptr);
     }},
};

char* stack;
const Call* present;

// Down to here, the stack is painted afresh.
[[gnu::noinline]] size_t bytes_taken() {
    char* const top = static_cast<char*>(__builtin_frame_address(0)) - 64;
    for (volatile char* byte = stack; byte < top; byte++) *byte = paint;
    present->make();
    const volatile char* lowest = stack;
    while (lowest < top && *lowest == paint) lowest++;
    return top - lowest;
}

size_t taken[std::size(calls)];

void make_all_calls() {
    for (int round = 0; round < 3; round++)
        for (present = calls; present != std::end(calls); present++)
            taken[present - calls] = std::max(taken[present - calls], bytes_taken());
}

}  // namespace

int main(int /*argc*/, char** argv) {
    stack = static_cast<char*>(mmap(nullptr, stack_size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    for (int i = 0; i < 100; i++) long_path += "a_folder_name/";
    if (strcmp(argv[1], "thread") == 0) {
        pthread_attr_t attributes;
        pthread_t thread;
        pthread_attr_init(&attributes);
        pthread_attr_setstack(&attributes, stack, stack_size);
        CHECK(pthread_create(
                  &thread, &attributes, [](void* none) { return make_all_calls(), none; }, nullptr) == 0);
        pthread_join(thread, nullptr);
    } else if (strcmp(argv[1], "coroutine") == 0) {
        ucontext_t coroutine;
        ucontext_t back;
        getcontext(&coroutine);
        coroutine.uc_stack = {stack, 0, stack_size};
        coroutine.uc_link = &back;
        makecontext(&coroutine, make_all_calls, 0);
        swapcontext(&back, &coroutine);
    } else {
        const stack_t alternate{stack, 0, stack_size};
        struct sigaction action {};
        action.sa_handler = [](int) { make_all_calls(); };
        action.sa_flags = SA_ONSTACK;
        CHECK(sigaltstack(&alternate, nullptr) == 0 && sigaction(SIGUSR1, &action, nullptr) == 0);
        raise(SIGUSR1);
    }
    for (const Call& call : calls) printf("%s %zu\n", call.name, taken[&call - calls]);
}
