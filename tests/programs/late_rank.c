// late_rank LATE DELAY_MS [SIZES [OPERATION...]], on 2 to 4 ranks of one node. Rank LATE comes late to each operation
// at each size, which the others call from the function OPERATION_SIZE. Whether that holds them up is for the MPI to
// decide, so each times its own calls: it has waited in the one that was in progress when the late rank came.
// Prints the function, the rank, how long it waited, the delay, and by how much the system kept some rank from
// starting on time. SIZES picks among them by their initials.
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { tiny = 8, small = 2000, medium = 65536, large = 8 << 20, max_ranks = 4, max_calls = 8 };

#define WORLD MPI_COMM_WORLD
static int rank, size, late, early, counts[max_ranks], offsets[max_ranks], calls;
static char *out, *in;
static double began[max_calls], ended[max_calls];
static double completing;  // when the origin of an epoch began to complete it, which is what its target waits for
static MPI_Comm cart, graph, ring;
static MPI_Group other;
static MPI_Win created, allocated, made;
static MPI_Request requests[2];
static volatile int sink;

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec + 1e-9 * time.tv_nsec;
}

static void sleep_until(double end) {
    const struct timespec time = {(time_t)end, (long)((end - (time_t)end) * 1e9)};
    while (clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &time, NULL) != 0) continue;
}

__attribute__((noinline)) static void make_window(int bytes) {
    MPI_Win_create(in, bytes, 1, MPI_INFO_NULL, WORLD, &made);
    sink++;
}

#define T(call) (began[calls] = now(), MPI_##call, ended[calls++] = now())
#define PEER (rank == late ? early : late)
#define OUT out, n, MPI_BYTE
#define IN in, n, MPI_BYTE
#define SUM out, in, n / 8, MPI_DOUBLE, MPI_SUM
#define SEND(how) T(how(OUT, PEER, 0, WORLD))
#define RECEIVE T(Recv(IN, PEER, 0, WORLD, MPI_STATUS_IGNORE))
#define PROBE MPI_Iprobe(PEER, 1, WORLD, &(int){0}, MPI_STATUS_IGNORE)
#define POST_SEND MPI_Isend(OUT, PEER, 0, WORLD, &requests[0])
#define POST_RECEIVE MPI_Irecv(IN, PEER, 0, WORLD, &requests[1])
#define WAIT T(Waitall(2, requests, MPI_STATUSES_IGNORE))
#define AT(window) late, 0, n, MPI_BYTE, window
#define LOCKED(window, access) (T(Win_lock(MPI_LOCK_SHARED, late, 0, window)), access, T(Win_unlock(late, window)))
#define ALL_LOCKED(access) (T(Win_lock_all(0, created)), access, T(Win_unlock_all(created)))
#define ORIGIN                                                                                        \
    (T(Win_start(other, 0, created)), T(Put(OUT, PEER, 0, n, MPI_BYTE, created)), completing = now(), \
     T(Win_complete(created)))
#define TARGET (T(Win_post(other, 0, created)), T(Win_wait(created)))
#define LOCK_AND_PUT T(Win_lock(MPI_LOCK_EXCLUSIVE, early, 0, created)), T(Put(OUT, early, 0, n, MPI_BYTE, created))
#define UNLOCK T(Win_unlock(early, created))

__attribute__((noinline)) static void take_lock(int n) { LOCK_AND_PUT, T(Win_flush(early, created)); }

// PAIR: the name; what the late rank does ahead of time, just before its delay and after it; what the next rank does.
// ALL: the name; what every rank does before the delay, and after it.
// clang-format off
#define OPERATIONS                                                                                                  \
    PAIR(receive, , , SEND(Send), RECEIVE)                                                                          \
    PAIR(send, , , RECEIVE, SEND(Send))                                                                             \
    PAIR(synchronous_send, , , RECEIVE, SEND(Ssend))                                                                \
    PAIR(send_to_posted, , POST_RECEIVE, WAIT, SEND(Send))                                                          \
    PAIR(send_to_busy, , , (PROBE, RECEIVE), (POST_SEND, WAIT))                                                     \
    PAIR(receive_from_posted, , POST_SEND, WAIT, RECEIVE)                                                           \
    PAIR(buffered_send, , MPI_Bsend(OUT, PEER, 0, WORLD), , RECEIVE)                                                \
    PAIR(exchange, , (POST_RECEIVE, POST_SEND), WAIT, (POST_RECEIVE, POST_SEND, WAIT))                              \
    PAIR(sendrecv, , , T(Sendrecv(OUT, PEER, 0, IN, PEER, 0, WORLD, MPI_STATUS_IGNORE)),                            \
         T(Sendrecv(OUT, PEER, 0, IN, PEER, 0, WORLD, MPI_STATUS_IGNORE)))                                          \
    ALL(bcast, , T(Bcast(IN, 0, WORLD)))                                                                            \
    ALL(scatter, , T(Scatter(OUT, IN, 0, WORLD)))                                                                   \
    ALL(scatterv, , T(Scatterv(out, counts, offsets, MPI_BYTE, IN, 0, WORLD)))                                      \
    ALL(gather, , T(Gather(OUT, IN, 0, WORLD)))                                                                     \
    ALL(gatherv, , T(Gatherv(OUT, in, counts, offsets, MPI_BYTE, 0, WORLD)))                                        \
    ALL(reduce, , T(Reduce(SUM, 0, WORLD)))                                                                         \
    ALL(scan, , T(Scan(SUM, WORLD)))                                                                                \
    ALL(exscan, , T(Exscan(SUM, WORLD)))                                                                            \
    ALL(allreduce, , T(Allreduce(SUM, WORLD)))                                                                      \
    ALL(allgather, , T(Allgather(OUT, IN, WORLD)))                                                                  \
    ALL(alltoall, , T(Alltoall(OUT, IN, WORLD)))                                                                    \
    ALL(reduce_scatter, , T(Reduce_scatter_block(SUM, WORLD)))                                                      \
    ALL(igather, , (MPI_Igather(OUT, IN, 0, WORLD, requests), WAIT))                                                \
    ALL(posted_ibcast, MPI_Ibcast(IN, 0, WORLD, requests), WAIT)                                                    \
    ALL(posted_ireduce, MPI_Ireduce(SUM, 0, WORLD, requests), WAIT)                                                 \
    ALL(posted_iallreduce, MPI_Iallreduce(SUM, WORLD, requests), WAIT)                                              \
    ALL(cart_neighbours, , T(Neighbor_alltoall(OUT, IN, cart)))                                                     \
    ALL(graph_neighbours, , T(Neighbor_allgather(OUT, IN, graph)))                                                  \
    ALL(ring_neighbours, , T(Neighbor_alltoall(OUT, IN, ring)))                                                     \
    ALL(posted_neighbours, MPI_Ineighbor_allgather(OUT, IN, ring, requests), WAIT)                                  \
    ALL(win_allocate, , T(Win_allocate(n, 1, MPI_INFO_NULL, WORLD, &base, &made)))                                  \
    ALL(win_free, make_window(n), T(Win_free(&made)))                                                               \
    ALL(fence, , T(Win_fence(MPI_MODE_NOSUCCEED, created)))                                                         \
    PAIR(put, , , , LOCKED(created, T(Put(OUT, AT(created)))))                                                      \
    PAIR(shared_accumulate, , , , LOCKED(allocated, T(Accumulate(OUT, late, 0, n, MPI_BYTE, MPI_REPLACE, allocated)))) \
    PAIR(flush, , , , ALL_LOCKED((T(Get(IN, AT(created))), T(Win_flush_local(late, created)))))                     \
    PAIR(flush_all, , , , ALL_LOCKED((T(Put(OUT, AT(created))), T(Win_flush_all(created)))))                        \
    PAIR(rget, , , , ALL_LOCKED((T(Rget(IN, AT(created), requests)), WAIT)))                                        \
    PAIR(lock, take_lock(n), ,                                UNLOCK, (LOCK_AND_PUT, UNLOCK))                     \
    PAIR(late_post, , , TARGET, ORIGIN)                                                                             \
    PAIR(late_complete, , , ORIGIN, TARGET)
// clang-format on

enum Step { ahead, before, after };

// The counter keeps the compiler from folding two functions into one, or jumping to the last call.
#define FUNCTION(name, its_size, body)                                        \
    __attribute__((noinline)) static void name##_##its_size(enum Step step) { \
        const int n = its_size;                                               \
        char* base = NULL;                                                    \
        body;                                                                 \
        sink = n + (base == NULL) + __COUNTER__;                              \
    }
#define SIZES(name, body) \
    FUNCTION(name, tiny, body) FUNCTION(name, small, body) FUNCTION(name, medium, body) FUNCTION(name, large, body)
#define ON(its_rank, its_step, action)    \
    if ((its_rank) && step == its_step) { \
        action;                           \
    }
#define PAIR(name, first, second, third, waits)                                                                \
    SIZES(name, ON(rank == late, ahead, first) ON(rank == late, before, second) ON(rank == late, after, third) \
                    ON(rank == early, after, waits))
#define ALL(name, first, second) SIZES(name, ON(1, before, first) ON(1, after, second))
OPERATIONS
#undef PAIR
#undef ALL

static void measure(const char* name, const char* size_name, int bytes, void (*operation)(enum Step), double delay) {
    for (int i = 0; i < size; i++) counts[i] = bytes, offsets[i] = i * bytes;
    double waited = 0;
    requests[0] = requests[1] = MPI_REQUEST_NULL;
    calls = 0;
    completing = 0;
    operation(ahead);
    for (int i = 0; i < 500; i++) MPI_Comm_rank(WORLD, &rank);   // so that a thinned log loses track
    double start = now() + (size > 2 ? 0.03 : 0.002), came = 0;  // more ranks may have to share cores
    MPI_Allreduce(MPI_IN_PLACE, &start, 1, MPI_DOUBLE, MPI_MAX, WORLD);
    operation(before);
    if (rank != late) sleep_until(start);
    double overdue = now() - start;
    if (rank == late) sleep_until(start + delay), came = now();
    calls = 0;
    operation(after);
    MPI_Allreduce(MPI_IN_PLACE, &came, 1, MPI_DOUBLE, MPI_MAX, WORLD);
    MPI_Allreduce(MPI_IN_PLACE, &overdue, 1, MPI_DOUBLE, MPI_MAX, WORLD);
    const int is_origin = completing != 0;
    MPI_Allreduce(MPI_IN_PLACE, &completing, 1, MPI_DOUBLE, MPI_MAX, WORLD);
    if (completing != 0 && !is_origin) came = completing;
    if (made != MPI_WIN_NULL) MPI_Win_free(&made);
    for (int i = 0; i < calls; i++)
        if (began[i] < came && came < ended[i]) waited = came - began[i];
    double all[max_ranks];
    MPI_Gather(&waited, 1, MPI_DOUBLE, all, 1, MPI_DOUBLE, 0, WORLD);
    for (int i = 0; rank == 0 && i < size; i++)
        printf("%s_%s %d %.6f %.6f %.6f\n", name, size_name, i, all[i], delay, overdue);
}

static void make_topologies(void) {
    const int previous = (rank + size - 1) % size, next = (rank + 1) % size;
    MPI_Cart_create(WORLD, 1, &size, &(int){size > 2}, 0, &cart);
    MPI_Dist_graph_create_adjacent(WORLD, 1, &previous, &(int){1}, 1, &next, &(int){1}, MPI_INFO_NULL, 0, &ring);
    int ends[max_ranks], line[2 * max_ranks], edges = 0;
    for (int i = 0; i < size; ends[i++] = edges) {
        if (i > 0) line[edges++] = i - 1;
        if (i + 1 < size) line[edges++] = i + 1;
    }
    MPI_Graph_create(WORLD, size, ends, line, 0, &graph);
}

static int is_wanted(const char* name, int argc, char** argv) {
    for (int i = 4; i < argc; i++)
        if (strcmp(argv[i], name) == 0) return 1;
    return argc <= 4;
}

int main(int argc, char** argv) {
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(WORLD, &rank);
    MPI_Comm_size(WORLD, &size);
    late = atoi(argv[1]);
    early = (late + 1) % size;
    const double delay = atof(argv[2]) / 1000;
    const char* sizes = argc > 3 ? argv[3] : "tsml";

    const size_t room = (size_t)size * large;
    char *exposed, *shared;
    out = memset(malloc(room), 1, room);
    in = memset(malloc(room), 1, room);
    exposed = memset(malloc(large), 1, large);
    MPI_Buffer_attach(memset(malloc(room), 1, room), room);
    MPI_Win_create(exposed, large, 1, MPI_INFO_NULL, WORLD, &created);
    MPI_Win_allocate(large, 1, MPI_INFO_NULL, WORLD, &shared, &allocated);
    memset(shared, 1, large);
    MPI_Group all;
    MPI_Comm_group(WORLD, &all);
    MPI_Group_incl(all, 1, &(int){PEER}, &other);
    make_topologies();
    made = MPI_WIN_NULL;
    for (int i = 0; getenv("SPEND_BUDGET") != NULL && i < 300000; i++) MPI_Comm_rank(WORLD, &rank);

        // A large transfer takes some milliseconds itself.
#define MEASURE(name, its_size, factor) \
    if (strchr(sizes, #its_size[0]) != NULL) measure(#name, #its_size, its_size, name##_##its_size, factor* delay);
#define ALL(name, ...)                                                                                  \
    if (is_wanted(#name, argc, argv)) {                                                                 \
        MEASURE(name, tiny, 1) MEASURE(name, small, 1) MEASURE(name, medium, 1) MEASURE(name, large, 3) \
    }
#define PAIR ALL
    OPERATIONS
    MPI_Win_free(&created);
    MPI_Win_free(&allocated);
    return MPI_Finalize();
}
