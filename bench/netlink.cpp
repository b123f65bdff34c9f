// A whole netlink frame (stamp, request, name check, extend, publish) over the request alone, unparsed. Soft-RoCE
// answers from memory, which is the hardest on the ratio: a real NIC adds its firmware's time to both.

#include <array>
#include <cstring>

#include "bench/rounds.h"
#include "engine/plan/streams.h"
#include "engine/poll/stream.h"
#include "pmd/netlink/netlink.h"
#include "pmd/netlink/queries.h"

namespace rdmascope::bench {
namespace {

namespace netlink = pmd::netlink;

constexpr int kFramesARound = 100;

class BareRequest {
 public:
  explicit BareRequest(netlink::PortId port)
      : request_(netlink::request_about(port, RDMA_NLDEV_CMD_STAT_GET)), bytes_(request_.numbered(1)) {}

  void send() {
    ::send(socket_.get(), bytes_.data(), bytes_.size(), 0);
    size_ = ::recv(socket_.get(), reply_.data(), reply_.size(), 0);
  }

  /// Whether the last reply has just these totals.
  [[nodiscard]] bool agrees_with(const poll::Stream::Memories& totals) const {
    netlink::Bytes datagram(reply_.data(), std::max<ssize_t>(size_, 0));
    const netlink::Attributes reply(netlink::take_message(datagram).payload.value_or(netlink::Bytes()));
    std::size_t agreeing = 0;
    const bool whole = netlink::for_each_counter(reply, [&](std::string_view name, netlink::Attributes entry) {
      const auto& ours = totals.at(std::string(name));
      if (ours.ever_read && entry.number<std::uint64_t>(RDMA_NLDEV_ATTR_STAT_HWCOUNTER_ENTRY_VALUE) == ours.total) {
        ++agreeing;
      }
    });
    return whole && agreeing == totals.size();
  }

 private:
  Fd socket_{::socket(AF_NETLINK, SOCK_RAW, NETLINK_RDMA)};
  netlink::Request request_;
  netlink::Bytes bytes_;
  alignas(nlmsghdr) std::array<std::byte, 8192> reply_{};
  ssize_t size_ = 0;
};

void netlink_frame(benchmark::State& state) {
  netlink::Socket socket;
  const netlink::DeviceInfo link = netlink::list_devices(socket).at(0);
  Device device{{.name = link.name}};
  device.driver = "rxe";
  device.ports = {{.link_layer = LinkLayer::ethernet}};
  const plan::Request request{.named_sources = {"netlink"}, .period_ns = kMillisecond};
  const plan::StreamPlan plan =
      plan::plan_streams(device, {{"netlink", netlink::make_source({})->survey(device)}}, request).at(0);

  const auto directory = ring::Directory::make_private();
  poll::Stream stream(plan.schema, plan.open(plan.schema.counters));
  stream.start(*directory, {});
  const poll::Clock clock;
  const poll::LocalClock local(clock);
  BareRequest bare({link.index, 1});
  compare(state, [&] { return time_each(kFramesARound, [&] { stream.step(local, local.now()); }); },
          {{"netlink_vs_bare", [&] { return time_each(kFramesARound, [&] { bare.send(); }); }}});

  poll::Stream::Memories totals;
  stream.save(totals);
  const bool published = stream.writer().next_seq() >= static_cast<std::uint64_t>(state.iterations() * kFramesARound);
  if (!published || !bare.agrees_with(totals)) state.SkipWithError("the contenders did not read the same counters");
}

BENCHMARK(netlink_frame)->Iterations(rounds(400));

}  // namespace
}  // namespace rdmascope::bench
