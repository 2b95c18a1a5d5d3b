// The OTF2 library's errors as parscope's, and the attributes by which an export keeps what OTF2 has no record for.
#pragma once

#include <otf2/otf2.h>

#include <array>
#include <string>

namespace parscope::importing::otf2 {

// While one lives, the library prints nothing.
class Failures {
public:
    // `what` such as "cannot read traces.otf2".
    explicit Failures(std::string what);
    Failures(const Failures&) = delete;
    Failures& operator=(const Failures&) = delete;
    ~Failures();

    void check(OTF2_ErrorCode code) const {
        if (code != OTF2_SUCCESS) [[unlikely]]
            fail(code);
    }

    template <class Handle>
    Handle* check(Handle* handle) const {
        if (handle == nullptr) fail(OTF2_ERROR_INVALID);
        return handle;
    }

    // Some, such as a failed write on closing a file, are reported and not returned.
    void check_reported() const { check(first_); }

private:
    [[noreturn]] void fail(OTF2_ErrorCode code) const;

    std::string what_;
    OTF2_ErrorCode first_ = OTF2_SUCCESS;
};

struct AttributeKind {
    enum Name : uint8_t {
        process_id,
        caller,
        summed,
        calls,
        ns_in_mpi,
        sent_bytes,
        received_bytes,
        lacks_partners,
        probed_rank,
        probed_tag,
        probed_communicator,
        path,
        bytes,
        clock_readings
    };

    const char* name;
    OTF2_Type type;
    const char* description;
};

inline constexpr std::array<AttributeKind, 14> attribute_kinds{{
    {"ProcessId", OTF2_TYPE_UINT64, "The process's number on its node"},
    {"parscope::caller", OTF2_TYPE_CALLING_CONTEXT, "Where the call was made"},
    {"parscope::summed", OTF2_TYPE_UINT64, "The region stands for many calls"},
    {"parscope::calls", OTF2_TYPE_UINT64, "How many calls it stands for"},
    {"parscope::ns_in_mpi", OTF2_TYPE_UINT64, "How much of it was inside those"},
    {"parscope::sent_bytes", OTF2_TYPE_UINT64, "Sent to partners that are not in the trace"},
    {"parscope::received_bytes", OTF2_TYPE_UINT64, "Received from partners that are not in the trace"},
    {"parscope::lacks_partners", OTF2_TYPE_UINT64, "The call may have waited for partners that are not in the trace"},
    {"parscope::probed_rank", OTF2_TYPE_UINT64, "The sender of the message that a probe found"},
    {"parscope::probed_tag", OTF2_TYPE_UINT64, "Its tag"},
    {"parscope::probed_communicator", OTF2_TYPE_COMM, "Its communicator"},
    {"parscope::path", OTF2_TYPE_STRING, "The file"},
    {"parscope::bytes", OTF2_TYPE_UINT64, "Read or written"},
    {"parscope::clock_readings", OTF2_TYPE_UINT64, "Calls of MPI_Wtime and MPI_Wtick, which are not in the trace"},
}};

inline constexpr const char* mark_parameter = "parscope::mark";

// By this property a writer says that every message has both its records.
inline constexpr const char* complete_property = "OTF2::MPI_COMMUNICATION_COMPLETE";

// By this one parscope says that its log had left out some regions.
inline constexpr const char* thinned_property = "PARSCOPE::LACKS_REGIONS";

}  // namespace parscope::importing::otf2
