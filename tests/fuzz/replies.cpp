// The targets that read what a kernel or a fabric answers.
#include <linux/sockios.h>
#include <net/if.h>
#include <sys/socket.h>

#include <array>
#include <vector>

#include "apps/recorder/trigger_socket.h"
#include "pmd/ethtool/fec.h"
#include "pmd/ethtool/link_settings.h"
#include "pmd/mad/wire.h"
#include "pmd/mlx5/function.h"
#include "pmd/netlink/counter_driver.h"
#include "pmd/netlink/queue_reader.h"
#include "pmd/netlink/replies.h"
#include "tests/fuzz/targets.h"

namespace {
/// What the kernel has yet to answer: datagrams, each after its 16-bit length.
std::string_view kernel_replies;
}  // namespace

// The linker puts these in the place of the system calls, so that no question reaches the real kernel.
// NOLINTBEGIN(readability-identifier-naming,bugprone-reserved-identifier)
extern "C" ssize_t __wrap_send(int /*fd*/, const void* /*bytes*/, std::size_t size, int /*flags*/) {
  return static_cast<ssize_t>(size);
}

extern "C" ssize_t __wrap_recv(int /*fd*/, void* buffer, std::size_t size, int flags) {
  errno = EAGAIN;
  if (kernel_replies.empty()) return -1;
  const std::string_view datagram = rdmascope::fuzz::take_sized(kernel_replies);
  const std::size_t copied = datagram.copy(static_cast<char*>(buffer), size);
  return static_cast<ssize_t>((flags & MSG_TRUNC) != 0 ? datagram.size() : copied);
}

extern "C" int __wrap_ioctl(int /*fd*/, unsigned long request, void* argument) {
  errno = EOPNOTSUPP;
  if (request != SIOCGIFNAME) return -1;
  std::ranges::copy("fuzz0", static_cast<ifreq*>(argument)->ifr_name);
  return 0;
}
// NOLINTEND(readability-identifier-naming,bugprone-reserved-identifier)

namespace rdmascope::fuzz {
namespace {

/// Reads a few times, since a driver may remember a reply. True if every read was complete.
bool reads(Driver& driver, std::size_t counters) {
  bool complete = true;
  for (int round = 0; round < 3; ++round) {
    std::vector<std::uint64_t> raw(counters);
    std::vector<std::uint8_t> errors(counters);
    const ReadResult result = driver.read(raw, errors);
    if (result.outcome == Outcome::complete) {
      require(std::ranges::count(errors, 0) == std::ssize(errors));
    } else if (result.outcome != Outcome::partial) {
      require(result.error != 0 && !driver.explain(result).empty());
    }
    complete = complete && result.outcome == Outcome::complete;
  }
  return complete;
}

bool reads(const Offer& offer) { return reads(*offer.open(offer.counters), offer.counters.size()); }

/// One datagram that answers request 1.
bool netlink_target(std::string_view input) {
  using namespace pmd::netlink;
  const Bytes bytes = std::as_bytes(std::span(input));
  const std::vector<std::byte> aligned(bytes.begin(), bytes.end());
  Reply reply;
  const bool whole = reply.add(aligned, 1);
  require(reply.error >= 0);
  bool understood = false;
  for (const std::vector<std::byte>& part : reply.parts) {
    const Attributes attributes(part);
    const auto device = parse_device(attributes);
    const auto port = parse_port(attributes, device ? device->protocol : "");
    const auto names = parse_counter_names(attributes);
    const auto status = parse_counter_status(attributes);
    const std::vector<QpSet> sets = parse_qp_sets(attributes);
    require(!device || (!device->name.empty() && !device->ports.empty()));
    require(!port || port->lmc.value_or(0) <= 7);
    require(!status || (names && names->size() == status->size()));
    require(parse_owner(attributes).kernel_name.size() <= part.size());
    const auto queue = parse_queue(attributes);
    require(!queue || !queue->receive_psn || queue->sequenced == Sequenced::both);
    understood = understood || device || port || names || !sets.empty();
  }
  return whole && reply.error == 0 && understood;
}

/// One datagram, taken for the answer to each question in turn.
bool mad_target(std::string_view input) {
  using namespace pmd::mad;
  const std::size_t length = input.size();
  const auto reply = take_padded<Mad>(input);
  bool answers = false;
  for (const Attribute attribute :
       {kClassPortInfo, kPortCounters, kPortCountersExtended, kNodeDescription, kNodeInfo, kPortInfo}) {
    const Verdict verdict = check_reply({attribute, {1, 1}}, reply, length);
    require(!status_text(verdict.status).empty());
    if (verdict.error != 0) continue;
    require(!answers && length >= kMadBytes);
    answers = true;
  }
  for (const Location& location : locate_counters(Capabilities::from(reply))) {
    const std::uint64_t value = extract(reply, location.field);
    require(location.field.bits == 64 || value >> location.field.bits == 0);
  }
  return answers;
}

/// The replies to a poller, which reads a port's counters, or a QP set's if the first byte is odd.
bool netlink_counters_target(std::string_view input) {
  using namespace pmd::netlink;
  pmd::netlink::Target port{.names = {"a", "b"}, .qps = {7}};
  if (take_padded<std::uint8_t>(input) % 2 != 0) port.set = 1;
  kernel_replies = input;
  const std::vector<Counter> chosen{{.name = "a"}, {.name = "b"}};
  CounterDriver driver(Socket(Fd()), port, chosen);
  return reads(driver, chosen.size());
}

/// The replies to a count of the QPs, to a listing, and to a question about one.
bool netlink_qps_target(std::string_view input) {
  using namespace pmd::netlink;
  kernel_replies = input;
  KernelQueues queues(0, "mlx5", [] { return Socket(Fd()); });
  const bool counted = queues.count().has_value();
  require(queues.begin_listing() == 0);
  std::size_t listed = 0;
  for (QueueReader::Batch batch; !batch.last && batch.error == 0; listed += batch.queues.size()) {
    batch = queues.continue_listing();
    require(batch.error >= 0 && batch.queues.size() <= batch.queried);
  }
  return queues.read(1, 7).queues.size() == 1 && counted && listed != 0;
}

/// The replies of DCB and of ethtool's netlink interface: the settings, and then the FEC counters.
bool ethtool_target(std::string_view input) {
  kernel_replies = input;
  const Metadata settings = pmd::ethtool::read_link_settings(std::array{1});
  for (const auto& [key, value] : settings) require_text(value);
  const std::optional<Offer> fec = pmd::ethtool::offer_fec(1, {});
  return fec && reads(*fec) && settings.contains("pfc") && settings.contains("fec");
}

/// Each reply is an errno, the byte that fills the mailbox after its status, and up to three bytes at 16-bit offsets.
/// Once the input has ended, every command succeeds with all bits set.
class FuzzedFirmware final : public pmd::mlx5::Channel {
 public:
  FuzzedFirmware(pmd::mlx5::Route route, std::string_view& input) : Channel(route), input_(input) {}

 private:
  int transfer(const pmd::mlx5::Command& command, std::uint8_t* reply) noexcept override {
    const auto [error, unset, patches] = take_padded<std::array<std::uint8_t, 3>>(input_);
    std::memset(reply, ~unset, command.reply_size());
    reply[0] = 0;
    for (int left = patches % 4; left > 0; --left) {
      const std::size_t offset = take_padded<std::uint16_t>(input_) % command.reply_size();
      reply[offset] = take_padded<std::uint8_t>(input_);
    }
    return error;
  }

  std::string_view& input_;
};

/// The replies of a ConnectX, through DEVX and fwctl. The first byte chooses the routes and the kind of function.
bool firmware_target(std::string_view input) {
  using pmd::mlx5::Route;
  const unsigned kind = take_padded<std::uint8_t>(input);
  const auto channel = [&](Route route) { return std::make_shared<FuzzedFirmware>(route, input); };
  const LinkLayer layer = (kind & 1) != 0 ? LinkLayer::infiniband : LinkLayer::ethernet;
  const Device device{.virtual_function = (kind & 2) != 0, .ports = {{1, layer}, {2, layer}}};
  const Survey survey = pmd::mlx5::Function(device, channel((kind & 4) != 0 ? Route::fwctl : Route::devx),
                                            (kind & 12) == 8 ? channel(Route::fwctl) : nullptr, (kind & 16) != 0)
                            .survey({});
  for (const Refusal& refusal : survey.refusals) require_text(refusal.reason);
  for (const SettingsOffer& settings : survey.settings) (void)settings.read();
  if (survey.outdated) (void)survey.outdated();
  return std::ranges::count_if(survey.offers, [](const Offer& offer) { return reads(offer); }) != 0;
}

/// One packet on the trigger socket.
bool message_target(std::string_view input) {
  using recorder::Message;
  std::array<int, 2> ends{};
  require(::socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK, 0, ends.data()) == 0);
  const Fd sender(ends[0]);
  const Fd receiver(ends[1]);
  require(::write(sender.get(), input.data(), input.size()) == std::ssize(input));
  const Message message = recorder::receive_message(receiver);
  require(!message.connection && (input.empty() || input.substr(1).starts_with(message.text)));
  return message.kind == Message::Kind::fire;
}

}  // namespace

std::span<const Target> reply_targets() {
  static constexpr Target kTargets[] = {
      {"ethtool", ethtool_target},         {"firmware", firmware_target}, {"mad", mad_target},
      {"message", message_target},         {"netlink", netlink_target},   {"netlink-counters", netlink_counters_target},
      {"netlink-qps", netlink_qps_target},
  };
  return kTargets;
}

}  // namespace rdmascope::fuzz
