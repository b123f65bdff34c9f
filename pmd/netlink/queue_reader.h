#pragma once

#include <functional>
#include <map>

#include "engine/model/queues.h"
#include "pmd/netlink/queries.h"

namespace rdmascope::pmd::netlink {

/// One entry of the kernel's QP list. Nothing if it is malformed, or one of a port's two management QPs.
[[nodiscard]] std::optional<QueueReading> parse_queue(Attributes entry);

/// The kernel's QP list, which any user may read. The driver is asked for each QP in it.
class KernelQueues final : public QueueReader {
 public:
  /// `driver` is the device's family. `connect` may throw an Error.
  KernelQueues(std::uint32_t device, std::string driver, std::function<Socket()> connect);

  [[nodiscard]] bool known_to_count() const override;
  [[nodiscard]] std::optional<std::size_t> count() override;
  [[nodiscard]] int begin_listing() override;
  [[nodiscard]] Batch continue_listing() override;
  [[nodiscard]] Batch read(std::uint32_t port, std::uint32_t number) override;
  [[nodiscard]] Process identify(const Creator& creator) override;

 private:
  [[nodiscard]] Request request(rdma_nldev_command command, std::uint16_t flags = 0) const;
  void add(Attributes entry, Batch& batch);

  std::uint32_t device_;
  std::string driver_;
  std::function<Socket()> connect_;
  Socket socket_;
  std::optional<Socket> listing_;  ///< A dump keeps its socket busy.
  std::vector<std::byte> buffer_;
  unsigned empty_parts_ = 0;
  std::map<std::uint32_t, std::uint32_t> domain_tasks_;
};

}  // namespace rdmascope::pmd::netlink
