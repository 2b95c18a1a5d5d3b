// Reads what schema::signature says of a record type.
#pragma once

#include "store/format/messages.hpp"

namespace parscope::format {

// Nothing if the text is no signature: a faulty program may have written over it.
std::optional<Form> parse_signature(std::string_view signature);

}  // namespace parscope::format
