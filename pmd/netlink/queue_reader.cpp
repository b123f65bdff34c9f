#include "pmd/netlink/queue_reader.h"

#include <algorithm>

#include "engine/base/error.h"
#include "engine/base/text.h"
#include "pmd/netlink/processes.h"

namespace rdmascope::pmd::netlink {
namespace {

// enum ib_qp_type and enum ib_qp_state, which the kernel's headers for user space lack.
enum QpType : std::uint8_t { kSmiQp, kGsiQp, kRcQp, kUcQp, kUdQp, kXrcSendQp = 9 };
enum QpState : std::uint8_t { kReadyToReceive = 2, kReadyToSend = 3, kInError = 6 };

// Others may report the PSNs that a QP was given, or zeros.
constexpr std::string_view kCountingDrivers[] = {"mlx5", "bnxt_re", "ionic", "rxe"};

// The kernel fills a datagram up to the size of the reader's buffer, or up to a page if that is more, but not above
// 8 KiB. So this keeps each call to a few dozen commands.
std::size_t smallest_datagram() { return std::min<std::size_t>(::getpagesize(), 8192); }

// A dump that meets an entry too big for any message sends empty ones for ever.
constexpr unsigned kMostEmptyParts = 3;

}  // namespace

std::optional<QueueReading> parse_queue(Attributes entry) {
  const auto number = entry.number<std::uint32_t>(RDMA_NLDEV_ATTR_RES_LQPN);
  const auto type = entry.number<std::uint8_t>(RDMA_NLDEV_ATTR_RES_TYPE);
  const auto state = entry.number<std::uint8_t>(RDMA_NLDEV_ATTR_RES_STATE);
  if (!number || !type || !state || *type == kSmiQp || *type == kGsiQp) return std::nullopt;
  Owner owner = parse_owner(entry);
  QueueReading reading{
      .number = *number,
      .port = entry.number<std::uint32_t>(RDMA_NLDEV_ATTR_PORT_INDEX).value_or(0),
      .peer = entry.number<std::uint32_t>(RDMA_NLDEV_ATTR_RES_RQPN).value_or(0),
      .creator = {owner.pid, entry.number<std::uint32_t>(RDMA_NLDEV_ATTR_RES_PDN), std::move(owner.kernel_name)},
      .sequenced = *type == kRcQp || *type == kUcQp        ? Sequenced::both
                   : *type == kUdQp || *type == kXrcSendQp ? Sequenced::sends
                                                           : Sequenced::neither,
      .failed = *state == kInError};
  if (reading.sequenced != Sequenced::neither && *state >= kReadyToSend) {
    reading.send_psn = entry.number<std::uint32_t>(RDMA_NLDEV_ATTR_RES_SQ_PSN);
  }
  if (reading.sequenced == Sequenced::both && *state >= kReadyToReceive) {
    reading.receive_psn = entry.number<std::uint32_t>(RDMA_NLDEV_ATTR_RES_RQ_PSN);
  }
  return reading;
}

KernelQueues::KernelQueues(std::uint32_t device, std::string driver, std::function<Socket()> connect)
    : device_(device),
      driver_(std::move(driver)),
      connect_(std::move(connect)),
      socket_(connect_()),
      buffer_(smallest_datagram()) {}

bool KernelQueues::known_to_count() const { return std::ranges::count(kCountingDrivers, driver_) != 0; }

Request KernelQueues::request(rdma_nldev_command command, std::uint16_t flags) const {
  return Request(command, flags).add(RDMA_NLDEV_ATTR_DEV_INDEX, device_);
}

std::optional<std::size_t> KernelQueues::count() {
  const Reply reply = socket_.ask(request(RDMA_NLDEV_CMD_RES_GET));
  std::optional<std::size_t> count;
  const Attributes table(reply.only().find(RDMA_NLDEV_ATTR_RES_SUMMARY).value_or(Bytes()));
  table.for_each(RDMA_NLDEV_ATTR_RES_SUMMARY_ENTRY, [&](Bytes bytes) {
    const Attributes entry(bytes);
    if (entry.text(RDMA_NLDEV_ATTR_RES_SUMMARY_ENTRY_NAME) != "qp") return;
    count = entry.number<std::uint64_t>(RDMA_NLDEV_ATTR_RES_SUMMARY_ENTRY_CURR);
  });
  return count;
}

int KernelQueues::begin_listing() try {
  domain_tasks_.clear();
  empty_parts_ = 0;
  listing_.emplace(connect_());
  Request dump = request(RDMA_NLDEV_CMD_RES_QP_GET, NLM_F_DUMP);
  return listing_->send(dump);
} catch (const Error&) {
  return EMFILE;
}

QueueReader::Batch KernelQueues::continue_listing() {
  std::span<std::byte> received = buffer_;
  Batch batch{.error = listing_->receive(received)};
  for (Bytes datagram = received; batch.error == 0 && !batch.last && !datagram.empty();) {
    const Message message = take_message(datagram);
    batch.error = message.error;
    batch.last = message.last;
    const Attributes table(
        Attributes(message.payload.value_or(Bytes())).find(RDMA_NLDEV_ATTR_RES_QP).value_or(Bytes()));
    table.for_each(RDMA_NLDEV_ATTR_RES_QP_ENTRY, [&](Bytes entry) { add(Attributes(entry), batch); });
  }
  if (batch.queried == 0 && !batch.last && batch.error == 0 && ++empty_parts_ == kMostEmptyParts)
    batch.error = EMSGSIZE;
  if (batch.last || batch.error != 0) listing_.reset();
  return batch;
}

QueueReader::Batch KernelQueues::read(std::uint32_t port, std::uint32_t number) {
  const Reply reply =
      socket_.ask(request_about({device_, port}, RDMA_NLDEV_CMD_RES_QP_GET).add(RDMA_NLDEV_ATTR_RES_LQPN, number));
  // EAGAIN: its number is now that of a QP on another port, or on none.
  Batch batch{.error = reply.error == EAGAIN ? ENOENT : reply.error};
  if (batch.error == 0) add(reply.only(), batch);
  return batch;
}

void KernelQueues::add(Attributes entry, Batch& batch) {
  ++batch.queried;
  std::optional<QueueReading> reading = parse_queue(entry);
  if (!reading) return;
  // The thread that made the QP has ended, but the one that made its protection domain may not have.
  if (Creator& creator = reading->creator; creator.task == 0 && creator.domain) {
    const auto [known, added] = domain_tasks_.try_emplace(*creator.domain);
    if (added) {
      const Request about = request(RDMA_NLDEV_CMD_RES_PD_GET).add(RDMA_NLDEV_ATTR_RES_PDN, *creator.domain);
      known->second = parse_owner(socket_.ask(about).only()).pid;
    }
    creator.task = known->second;
  }
  batch.queues.push_back(std::move(*reading));
}

Process KernelQueues::identify(const Creator& creator) {
  if (creator.task != 0) return process_of_task(creator.task);
  return {.command = creator.kernel_name.empty() ? "" : "[" + valid_utf8(creator.kernel_name) + "]"};
}

}  // namespace rdmascope::pmd::netlink
