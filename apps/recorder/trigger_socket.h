#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

#include "engine/base/fd.h"

/// How `trigger` reaches recorders. They may be other users, in other containers, with the ring directory mounted
/// read-only. So all of them connect to one socket there, whose relay hands each trigger's connection to every
/// recorder.
namespace rdmascope::recorder {

/// As much as a text in a capture can hold.
inline constexpr std::size_t kLongestReason = 1024;

/// One packet: a letter, and then the text.
struct Message {
  enum class Kind : char {
    none = 0,       ///< Nothing has arrived yet.
    closed = 1,     ///< Nothing more will.
    listen = 'L',   ///< From a recorder to the relay.
    fire = 'F',     ///< From a trigger to the relay, and on to each recorder with the connection. Text: the reason.
    relayed = 'R',  ///< From the relay to a trigger. Text: the number of recorders.
    taken = 'T',    ///< From a recorder to a trigger. Text: what it is doing, in words.
    file = 'P',     ///< Likewise. Text: the path of a file that has the event's frames on the disk.
    written = 'W',  ///< Likewise, after its last `file`.
  };
  Kind kind = Kind::none;
  std::string text;
  Fd connection;
};

// All sockets are non-blocking. The first two set errno if they fail.
[[nodiscard]] Fd connect_to_relay(const std::string& directory);
/// Whoever can read the directory's rings can connect.
[[nodiscard]] Fd listen_as_relay(const std::string& directory);

/// False if the other end has gone, or has stopped reading.
bool send_message(const Fd& socket, Message::Kind kind, const std::string& text = "", const Fd& connection = {});
[[nodiscard]] Message receive_message(const Fd& socket);

}  // namespace rdmascope::recorder
