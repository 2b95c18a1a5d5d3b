#include "import/otf2/library.hpp"

#include "error/error.hpp"

namespace parscope::importing::otf2 {

Failures::Failures(std::string what) : what_(std::move(what)) {
    const auto note = [](void* first, const char*, uint64_t, const char*, OTF2_ErrorCode code, const char*, va_list) {
        auto& noted = *static_cast<OTF2_ErrorCode*>(first);
        if (noted == OTF2_SUCCESS && code > OTF2_SUCCESS && code != OTF2_ERROR_PROPERTY_NOT_FOUND) noted = code;
        return code;
    };
    OTF2_Error_RegisterCallback(note, &first_);
}

Failures::~Failures() { OTF2_Error_RegisterCallback(nullptr, nullptr); }

// The first is the cause, and later ones only pass it on.
void Failures::fail(OTF2_ErrorCode code) const {
    throw Error(what_ + ": " + OTF2_Error_GetDescription(first_ != OTF2_SUCCESS ? first_ : code));
}

}  // namespace parscope::importing::otf2
