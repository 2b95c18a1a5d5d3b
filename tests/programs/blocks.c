// Blocks for a known time in the way that its argument names, and prints that time by its own clock.
#define _GNU_SOURCE
#include <fcntl.h>
#include <linux/futex.h>
#include <poll.h>
#include <semaphore.h>
#include <signal.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "parts.h"

#define KEPT __attribute__((noipa))

enum { delay_us = 200000 };

static double wall_time(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec + time.tv_nsec * 1e-9;
}

#define TIMED(call)                            \
    do {                                       \
        const double start = wall_time();      \
        call;                                  \
        printf("%.6f\n", wall_time() - start); \
    } while (0)

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_rwlock_t shared_lock = PTHREAD_RWLOCK_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static sem_t semaphore;
static int ends[2];
static int word;
static _Atomic int is_ready;

// Another thread holds everything for a while, and then lets it all go.
static void* hold(void* unused) {
    pthread_mutex_lock(&mutex);
    pthread_rwlock_wrlock(&shared_lock);
    const int file = open("lock", O_CREAT | O_RDWR, 0600);
    struct flock whole = {.l_type = F_WRLCK};
    CHECK(flock(file, LOCK_EX) == 0 && fcntl(file, F_OFD_SETLK, &whole) == 0);
    is_ready = 1;
    usleep(delay_us);
    word = 1;
    syscall(SYS_futex, &word, FUTEX_WAKE, 1);
    close(file);
    pthread_rwlock_unlock(&shared_lock);
    pthread_mutex_unlock(&mutex);
    sem_post(&semaphore);
    if (ends[1] != 0) CHECK(write(ends[1], "x", 1) == 1);
    return unused;
}

static void start_holder(void) {
    pthread_t thread;
    sem_init(&semaphore, 0, 0);
    CHECK(pthread_create(&thread, NULL, hold, NULL) == 0);
    while (!is_ready) sched_yield();
}

KEPT static void in_sleep(void) { TIMED(usleep(delay_us)); }
KEPT static void in_short_sleeps(void) { TIMED(for (int i = 0; i < 1000; i++) usleep(100)); }
KEPT static void in_empty_poll(void) { TIMED(poll(NULL, 0, delay_us / 1000)); }

KEPT static void at_mutex(void) {
    start_holder();
    TIMED(pthread_mutex_lock(&mutex));
}

KEPT static void at_read_lock(void) {
    start_holder();
    TIMED(pthread_rwlock_rdlock(&shared_lock));
}

KEPT static void at_write_lock(void) {
    start_holder();
    TIMED(pthread_rwlock_wrlock(&shared_lock));
}

KEPT static void at_flock(void) {
    start_holder();
    TIMED(CHECK(flock(open("lock", O_RDWR), LOCK_EX) == 0));
}

KEPT static void at_record_lock(void) {
    struct flock whole = {.l_type = F_WRLCK};
    start_holder();
    TIMED(CHECK(fcntl(open("lock", O_RDWR), F_OFD_SETLKW, &whole) == 0));
}

KEPT static void at_condition(void) {
    struct timespec until;
    clock_gettime(CLOCK_REALTIME, &until);
    until.tv_sec += (until.tv_nsec + 1000L * delay_us) / 1000000000;
    until.tv_nsec = (until.tv_nsec + 1000L * delay_us) % 1000000000;
    pthread_mutex_lock(&mutex);
    TIMED(CHECK(pthread_cond_timedwait(&changed, &mutex, &until) == ETIMEDOUT));
}

KEPT static void at_semaphore(void) {
    start_holder();
    TIMED(sem_wait(&semaphore));
}

KEPT static void at_futex(void) {
    start_holder();
    TIMED(syscall(SYS_futex, &word, FUTEX_WAIT_BITSET, 0, NULL, NULL, FUTEX_BITSET_MATCH_ANY));
}

KEPT static void at_pipe(void) {
    char byte;
    CHECK(pipe(ends) == 0);
    start_holder();
    TIMED(CHECK(read(ends[0], &byte, 1) == 1));
}

KEPT static void at_socket(void) {
    char byte;
    CHECK(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
    start_holder();
    TIMED(CHECK(recv(ends[0], &byte, 1, 0) == 1));
}

KEPT static void for_child(void) {
    const pid_t child = fork();
    if (child == 0) _exit(usleep(delay_us));
    TIMED(waitpid(child, NULL, 0));
}

KEPT static void for_shell(void) { TIMED(CHECK(system("sleep 0.2") == 0)); }

KEPT static void unseen(void) {
    const struct timespec delay = {0, 1000L * delay_us};
    TIMED(syscall(SYS_nanosleep, &delay, NULL));
}

static void for_ever(void) { pause(); }
static void unseen_for_ever(void) { CHECK(syscall(SYS_ppoll, NULL, 0L, NULL, NULL, 0L) == 0); }

static void* work(void* unused) {
    compute(0.3);
    return unused;
}

KEPT static void* wait_for_work(void* unused) {
    sem_wait(&semaphore);
    return unused;
}

// The worker computes while the main thread joins it, and a pool idles throughout.
KEPT static void beside_workers(void) {
    pthread_t thread;
    sem_init(&semaphore, 0, 0);
    for (int i = 0; i < 4; i++) CHECK(pthread_create(&thread, NULL, wait_for_work, NULL) == 0);
    on_a_thread(work);
    in_sleep();
}

KEPT static void* take_turns(void* unused) {
    for (int i = 0; i < 100; i++) {
        pthread_mutex_lock(&mutex);
        compute(0.002);
        pthread_mutex_unlock(&mutex);
    }
    return unused;
}

static void contending(void) {
    pthread_t threads[2];
    for (int i = 0; i < 2; i++) CHECK(pthread_create(&threads[i], NULL, take_turns, NULL) == 0);
    for (int i = 0; i < 2; i++) pthread_join(threads[i], NULL);
}

static void computing(void) { TIMED(compute(0.3)); }

// The kind of condition variable that references without a version get. Its wait and its signal must agree.
#ifdef __x86_64__
int old_wait(pthread_cond_t*, pthread_mutex_t*);
int old_signal(pthread_cond_t*);
__asm__(".symver old_wait, pthread_cond_wait@GLIBC_2.2.5\n.symver old_signal, pthread_cond_signal@GLIBC_2.2.5");
#else
#define old_wait pthread_cond_wait
#define old_signal pthread_cond_signal
#endif

static void* signal_old(void* unused) {
    pthread_mutex_lock(&mutex);
    word = 1;
    old_signal(&changed);
    pthread_mutex_unlock(&mutex);
    return unused;
}

static void* die_holding(void* lock) {
    pthread_mutex_lock(lock);
    is_ready = 1;
    usleep(20000);
    return NULL;
}

static void* sleep_for_ever(void* unused) {
    pause();
    return unused;
}

static void on_alarm(int signal) { (void)signal; }

static void as_without_parscope(void) {
    pthread_t thread;
    pthread_mutex_lock(&mutex);
    CHECK(pthread_create(&thread, NULL, signal_old, NULL) == 0);
    while (!word) CHECK(old_wait(&changed, &mutex) == 0);

    pthread_mutex_t checked = PTHREAD_ERRORCHECK_MUTEX_INITIALIZER_NP, robust;
    CHECK(pthread_mutex_lock(&checked) == 0 && pthread_mutex_lock(&checked) == EDEADLK);
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
    pthread_mutex_init(&robust, &attributes);
    CHECK(pthread_create(&thread, NULL, die_holding, &robust) == 0);
    while (!is_ready) sched_yield();
    errno = EDOM;
    CHECK(pthread_mutex_lock(&robust) == EOWNERDEAD && errno == EDOM && pthread_join(thread, NULL) == 0);
    CHECK(pthread_mutex_consistent(&robust) == 0 && pthread_mutex_unlock(&robust) == 0);

    void* result;
    CHECK(pthread_create(&thread, NULL, sleep_for_ever, NULL) == 0 && usleep(20000) == 0);
    CHECK(pthread_cancel(thread) == 0 && pthread_join(thread, &result) == 0 && result == PTHREAD_CANCELED);

    sigaction(SIGALRM, &(struct sigaction){.sa_handler = on_alarm}, NULL);
    ualarm(20000, 20000);
    CHECK(usleep(5000000) == -1 && errno == EINTR);
    ualarm(0, 0);
}

MAIN_WITH_PARTS(PART(in_sleep), PART(in_short_sleeps), PART(in_empty_poll), PART(at_mutex), PART(at_read_lock),
                PART(at_write_lock), PART(at_flock), PART(at_record_lock), PART(at_condition), PART(at_semaphore),
                PART(at_futex), PART(at_pipe), PART(at_socket), PART(for_child), PART(for_shell), PART(unseen),
                PART(for_ever), PART(unseen_for_ever), PART(beside_workers), PART(contending), PART(computing),
                PART(as_without_parscope))
