// The texts of MPE's events.
#pragma once

#include <string>
#include <string_view>

namespace parscope::importing {

// Fills `format` with what MPE_Log_pack put into `cargo`. What is not there stays as it is in `format`.
std::string unpacked_text(std::string_view format, std::string_view cargo);

}  // namespace parscope::importing
