// writes_otf2 FOLDER: a made-up trace of 3 ranks, with records that Score-P writes and neither EZTrace nor parscope
// does. Its clock ticks twice a microsecond, and the times here are milliseconds.
#include <otf2/otf2.h>

enum { solve, send, receive, irecv, test, ibarrier, ibcast, wait, regions };
enum { world, pair, across };  // `pair` has ranks 2 and 0, and `across` joins those with rank 1
static const char* const names[] = {"solve",      "MPI_Send", "MPI_Recv", "MPI_Irecv", "MPI_Test", "MPI_Ibarrier",
                                    "MPI_Ibcast", "MPI_Wait", "node",     "timer",     "solve.c",  "PAPI_TOT_CYC"};
static const uint64_t locations[] = {10, 11, 12, 110};  // the last is a second thread of rank 0

static OTF2_EvtWriter* events;
static uint64_t at(int milliseconds) { return 5000000 + 2000 * (uint64_t)milliseconds; }

#define EVENT(kind, time, ...) OTF2_EvtWriter_##kind(events, NULL, at(time), __VA_ARGS__)
#define CALL(region, from, to, inside) (EVENT(Enter, from, region), inside, EVENT(Leave, to, region))

// A rank's main thread reads a counter that runs from its start.
static void count_cycles(int location, int time) {
    const OTF2_MetricValue cycles = {.unsigned_int = (location + 1) * (uint64_t)time * 1000000};
    if (location < 3) EVENT(Metric, time, 0, 1, (OTF2_Type[]){OTF2_TYPE_UINT64}, &cycles);
}

static void write_events(int location) {
    EVENT(Enter, 0, solve);
    if (location == 0) {
        // Its two threads send with one tag, and the second is first.
        CALL(send, 30, 30, EVENT(MpiSend, 30, 1, world, 4, 30));
        CALL(ibarrier, 100, 100, EVENT(NonBlockingCollectiveRequest, 100, 0));
        CALL(ibcast, 101, 101, EVENT(NonBlockingCollectiveRequest, 101, 1));
        CALL(wait, 102, 151, EVENT(NonBlockingCollectiveComplete, 151, OTF2_COLLECTIVE_OP_BCAST, pair, 0, 0, 8, 1));
        CALL(wait, 152, 152, EVENT(NonBlockingCollectiveComplete, 152, OTF2_COLLECTIVE_OP_BARRIER, pair, -1, 0, 0, 0));
    } else if (location == 1) {
        CALL(receive, 5, 11, EVENT(MpiRecv, 11, 0, world, 4, 10));
        CALL(receive, 12, 31, EVENT(MpiRecv, 31, 0, world, 4, 30));
        CALL(irecv, 40, 40, EVENT(MpiIrecvRequest, 40, 0));
        for (int time = 41; time < 45; time++) CALL(test, time, time + 1, EVENT(MpiRequestTest, time, 0));
        CALL(test, 61, 62, EVENT(MpiIrecv, 62, 0, across, 9, 500, 0));
    } else if (location == 2) {
        for (int time = 10; time <= 50; time += 10) EVENT(CallingContextSample, time, 0, 1, 0);
        CALL(send, 60, 60, EVENT(MpiSend, 60, 0, across, 9, 500));
        CALL(ibarrier, 110, 110, EVENT(NonBlockingCollectiveRequest, 110, 7));
        CALL(ibcast, 150, 150, EVENT(NonBlockingCollectiveRequest, 150, 8));
        CALL(wait, 151, 151, EVENT(NonBlockingCollectiveComplete, 151, OTF2_COLLECTIVE_OP_BARRIER, pair, -1, 0, 0, 7));
        CALL(wait, 152, 152, EVENT(NonBlockingCollectiveComplete, 152, OTF2_COLLECTIVE_OP_BCAST, pair, 0, 16, 8, 8));
    } else {
        CALL(send, 10, 10, EVENT(MpiSend, 10, 1, world, 4, 10));
        EVENT(Enter, 20, solve);
        EVENT(ThreadAcquireLock, 21, OTF2_PARADIGM_PTHREAD, 0, 0);
        EVENT(Leave, 25, solve);
    }
    count_cycles(location, 180);
    count_cycles(location, 200);
    EVENT(Leave, 200, solve);
}

#define DEFINE(kind, ...) OTF2_GlobalDefWriter_Write##kind(definitions, __VA_ARGS__)

static void write_definitions(OTF2_GlobalDefWriter* definitions) {
    const uint32_t none = OTF2_UNDEFINED_UINT32, node = regions, timer = regions + 1, file = regions + 2,
                   cycles = regions + 3;
    DEFINE(ClockProperties, 2000000, at(0), at(200) - at(0), OTF2_UNDEFINED_TIMESTAMP);
    for (uint32_t i = 0; i <= cycles; i++) DEFINE(String, i, names[i]);
    DEFINE(SystemTreeNode, 0, node, node, none);
    for (uint32_t i = 0; i < 3; i++) DEFINE(LocationGroup, i, node, OTF2_LOCATION_GROUP_TYPE_PROCESS, 0, none);
    for (uint32_t i = 0; i < 4; i++) DEFINE(Location, locations[i], node, OTF2_LOCATION_TYPE_CPU_THREAD, 0, i % 3);
    for (uint32_t i = 0; i < regions; i++)
        DEFINE(Region, i, i, i, i, OTF2_REGION_ROLE_FUNCTION, i == solve ? OTF2_PARADIGM_COMPILER : OTF2_PARADIGM_MPI,
               0, file, i == solve ? 3 : 0, 0);
    DEFINE(SourceCodeLocation, 0, file, 12);
    DEFINE(CallingContext, 0, solve, 0, none);
    DEFINE(InterruptGenerator, 0, timer, OTF2_INTERRUPT_GENERATOR_MODE_TIME, OTF2_BASE_DECIMAL, -6, 10000);
    DEFINE(MetricMember, 0, cycles, cycles, OTF2_METRIC_TYPE_PAPI, OTF2_METRIC_ACCUMULATED_START, OTF2_TYPE_UINT64,
           OTF2_BASE_DECIMAL, 0, cycles);
    DEFINE(MetricClass, 0, 1, (OTF2_MetricMemberRef[]){0}, OTF2_METRIC_SYNCHRONOUS, OTF2_RECORDER_KIND_CPU);
    DEFINE(Group, 0, node, OTF2_GROUP_TYPE_COMM_LOCATIONS, OTF2_PARADIGM_MPI, 0, 3, locations);
    DEFINE(Group, 1, node, OTF2_GROUP_TYPE_COMM_GROUP, OTF2_PARADIGM_MPI, 0, 3, (uint64_t[]){0, 1, 2});
    DEFINE(Group, 2, node, OTF2_GROUP_TYPE_COMM_GROUP, OTF2_PARADIGM_MPI, 0, 2, (uint64_t[]){2, 0});
    DEFINE(Group, 3, node, OTF2_GROUP_TYPE_COMM_GROUP, OTF2_PARADIGM_MPI, 0, 1, (uint64_t[]){1});
    DEFINE(Comm, world, node, 1, none, 0);
    DEFINE(Comm, pair, node, 2, world, 0);
    DEFINE(InterComm, across, node, 2, 3, world, 0);
}

static OTF2_FlushType flush(void* data, OTF2_FileType type, OTF2_LocationRef location, void* caller, bool is_final) {
    return OTF2_FLUSH;
}

int main(int count, char** arguments) {
    static const OTF2_FlushCallbacks flushing = {flush, NULL};
    OTF2_Archive* archive = OTF2_Archive_Open(arguments[1], "made-up", OTF2_FILEMODE_WRITE, 1 << 20, 1 << 20,
                                              OTF2_SUBSTRATE_POSIX, OTF2_COMPRESSION_NONE);
    OTF2_Archive_SetFlushCallbacks(archive, &flushing, NULL);
    OTF2_Archive_SetSerialCollectiveCallbacks(archive);
    OTF2_Archive_SetBoolProperty(archive, "OTF2::MPI_COMMUNICATION_COMPLETE", true, false);
    OTF2_Archive_OpenEvtFiles(archive);
    for (int location = 0; location < 4; location++) {
        events = OTF2_Archive_GetEvtWriter(archive, locations[location]);
        write_events(location);
        OTF2_Archive_CloseEvtWriter(archive, events);
    }
    OTF2_Archive_CloseEvtFiles(archive);
    write_definitions(OTF2_Archive_GetGlobalDefWriter(archive));
    return OTF2_Archive_Close(archive);
}
