#pragma once

#include <libmnl/libmnl.h>
#include <rdma/rdma_netlink.h>

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

/// Netlink's framing, as pure functions over bytes. No length in them is trusted.
namespace rdmascope::pmd::netlink {

/// Starts on a multiple of four.
using Bytes = std::span<const std::byte>;

class Request {
 public:
  explicit Request(rdma_nldev_command command, std::uint16_t flags = 0);

  Request& add(rdma_nldev_attr type, std::uint32_t value);
  Request& add_list(rdma_nldev_attr type, rdma_nldev_attr item_type, std::span<const std::uint32_t> items);

  /// The bytes to send.
  [[nodiscard]] Bytes numbered(std::uint32_t seq) noexcept {
    header()->nlmsg_seq = seq;
    return bytes_;
  }

 private:
  [[nodiscard]] nlmsghdr* header() noexcept { return reinterpret_cast<nlmsghdr*>(bytes_.data()); }

  std::vector<std::byte> bytes_;
};

/// A run of attributes: a message's payload, or a nest's.
class Attributes {
 public:
  Attributes() = default;
  explicit Attributes(Bytes bytes) noexcept : bytes_(bytes) {}

  /// Calls `visit` with the payload of each attribute of `type`. False if the run is malformed.
  template <class Visitor>
  bool for_each(rdma_nldev_attr type, Visitor visit) const {
    for (Bytes rest = bytes_; !rest.empty();) {
      const auto* attribute = reinterpret_cast<const nlattr*>(rest.data());
      if (!mnl_attr_ok(attribute, static_cast<int>(rest.size()))) return false;
      if (mnl_attr_get_type(attribute) == type) visit(rest.first(attribute->nla_len).subspan(sizeof(nlattr)));
      rest = rest.subspan(std::min<std::size_t>(MNL_ALIGN(attribute->nla_len), rest.size()));
    }
    return true;
  }

  // Each of these finds nothing in a malformed run.
  [[nodiscard]] std::optional<Bytes> find(rdma_nldev_attr type) const noexcept;
  /// Empty if it is absent or lacks its terminator.
  [[nodiscard]] std::string_view text(rdma_nldev_attr type) const noexcept;

  template <class Number>
  [[nodiscard]] std::optional<Number> number(rdma_nldev_attr type) const noexcept {
    const std::optional<Bytes> payload = find(type);
    if (!payload || payload->size() != sizeof(Number)) return std::nullopt;
    Number value;
    std::memcpy(&value, payload->data(), sizeof value);
    return value;
  }

 private:
  Bytes bytes_;
};

struct Message {
  std::optional<std::uint32_t> seq;  ///< Nothing if even the header is malformed.
  int error = 0;                     ///< The kernel's errno, or EBADMSG.
  bool last = true;
  std::optional<Bytes> payload;  ///< Nothing for an error, an acknowledgement or the end of a dump.
};

/// Removes the first message from `datagram`.
[[nodiscard]] Message take_message(Bytes& datagram) noexcept;

/// The answer to one request, put together from its datagrams.
struct Reply {
  static constexpr std::size_t kMaxParts = 4096;

  int error = 0;
  std::vector<std::vector<std::byte>> parts;

  /// Adds the messages that answer request `seq`. True once the reply is whole or has failed.
  [[nodiscard]] bool add(Bytes datagram, std::uint32_t seq);

  /// The attributes of a reply of one part; none if it failed.
  [[nodiscard]] Attributes only() const { return error != 0 || parts.empty() ? Attributes() : Attributes(parts[0]); }
};

}  // namespace rdmascope::pmd::netlink
