// Messages to and from Protocol Buffers' encoding.
#pragma once

#include <string>
#include <string_view>

namespace parscope::format {

// Defined for the messages that make a frame, and for Process and Thread.
template <class Message>
std::string encode(const Message& message);

// False if the bytes are no such message.
template <class Message>
bool decode(std::string_view bytes, Message& message);

}  // namespace parscope::format
