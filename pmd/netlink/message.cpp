#include "pmd/netlink/message.h"

#include <algorithm>
#include <cerrno>

namespace rdmascope::pmd::netlink {
namespace {

constexpr std::size_t kNumberAttributeBytes = sizeof(nlattr) + sizeof(std::uint32_t);
constexpr int kLargestErrno = 4095;

// A dump that meets an entry too big for any message sends the same empty message for ever.
constexpr std::ptrdiff_t kMostRepeats = 3;

}  // namespace

Request::Request(rdma_nldev_command command, std::uint16_t flags) : bytes_(sizeof(nlmsghdr)) {
  nlmsghdr* message = mnl_nlmsg_put_header(bytes_.data());
  message->nlmsg_type = RDMA_NL_GET_TYPE(RDMA_NL_NLDEV, command);
  message->nlmsg_flags = NLM_F_REQUEST | flags;
}

Request& Request::add(rdma_nldev_attr type, std::uint32_t value) {
  bytes_.resize(bytes_.size() + kNumberAttributeBytes);
  mnl_attr_put_u32(header(), type, value);
  return *this;
}

Request& Request::add_list(rdma_nldev_attr type, rdma_nldev_attr item_type, std::span<const std::uint32_t> items) {
  bytes_.resize(bytes_.size() + sizeof(nlattr) + items.size() * kNumberAttributeBytes);
  nlattr* nest = mnl_attr_nest_start(header(), type);
  for (const std::uint32_t item : items) mnl_attr_put_u32(header(), item_type, item);
  mnl_attr_nest_end(header(), nest);
  return *this;
}

std::optional<Bytes> Attributes::find(rdma_nldev_attr type) const noexcept {
  std::optional<Bytes> found;
  return for_each(type, [&](Bytes payload) { found = payload; }) ? found : std::nullopt;
}

std::string_view Attributes::text(rdma_nldev_attr type) const noexcept {
  const std::optional<Bytes> payload = find(type);
  if (!payload || payload->empty() || payload->back() != std::byte{0}) return {};
  return reinterpret_cast<const char*>(payload->data());
}

Message take_message(Bytes& datagram) noexcept {
  // Not mnl_nlmsg_ok(), which compares the length as a signed number.
  const auto* header = reinterpret_cast<const nlmsghdr*>(datagram.data());
  if (datagram.size() < sizeof *header || header->nlmsg_len < sizeof *header || header->nlmsg_len > datagram.size()) {
    datagram = {};
    return {.error = EBADMSG};
  }
  const Bytes payload = datagram.first(header->nlmsg_len).subspan(sizeof *header);
  datagram = datagram.subspan(std::min<std::size_t>(MNL_ALIGN(header->nlmsg_len), datagram.size()));

  Message message{.seq = header->nlmsg_seq};
  if (header->nlmsg_type >= NLMSG_MIN_TYPE) {
    message.last = (header->nlmsg_flags & NLM_F_MULTI) == 0;
    message.payload = payload;
  } else if (header->nlmsg_type == NLMSG_NOOP) {
    message.last = false;
  } else if (int status = 0; header->nlmsg_type <= NLMSG_DONE && payload.size() >= sizeof status) {
    std::memcpy(&status, payload.data(), sizeof status);
    message.error = status <= 0 && status >= -kLargestErrno ? -status : EBADMSG;
  } else {
    message.error = EBADMSG;
  }
  return message;
}

bool Reply::add(Bytes datagram, std::uint32_t seq) {
  do {
    const Message message = take_message(datagram);
    if (message.seq.value_or(seq) != seq) continue;
    error = message.error;
    if (message.payload) {
      parts.emplace_back(message.payload->begin(), message.payload->end());
      const auto recent = parts.end() - std::min(std::ssize(parts), kMostRepeats);
      if (parts.size() > kMaxParts || std::count(recent, parts.end(), parts.back()) == kMostRepeats) error = EMSGSIZE;
    }
    if (message.last || error != 0) return true;
  } while (!datagram.empty());
  return false;
}

}  // namespace rdmascope::pmd::netlink
