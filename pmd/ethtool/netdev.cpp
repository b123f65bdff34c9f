#include "pmd/ethtool/netdev.h"

#include <linux/ethtool.h>
#include <linux/sockios.h>
#include <sys/ioctl.h>

#include <cerrno>
#include <climits>
#include <cstring>

#include "engine/base/error.h"
#include "engine/base/text.h"
#include "pmd/sysfs/files.h"

namespace rdmascope::pmd::ethtool {

// Any kind of socket takes these ioctls, and this kind is the one that sandboxes allow.
Netdev::Netdev(int index) : socket_(::socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0)), index_(index) {
  if (!socket_) throw Error("cannot open a socket for ethtool: " + errno_text(errno));
}

int Netdev::index_of(const std::string& name) { return static_cast<int>(::if_nametoindex(name.c_str())); }

std::optional<Netdev> Netdev::described_by(const std::string& path) {
  const auto index = sysfs::read_number(path + "/ifindex");
  if (!index || *index > INT_MAX) return std::nullopt;
  Netdev netdev(static_cast<int>(*index));
  if (netdev.locate() != 0 || !path.ends_with("/" + netdev.name())) return std::nullopt;
  if (!netdev.has_address(sysfs::read_attribute(path + "/address"))) return std::nullopt;
  return netdev;
}

bool Netdev::has_address(const std::string& text) {
  ifreq answer = request();
  if (text.empty() || ::ioctl(socket_.get(), SIOCGIFHWADDR, &answer) != 0) return false;
  // Of IPoIB's 20 bytes the ioctl gives only the first.
  const std::vector<std::string> bytes = split(text, ':');
  for (std::size_t i = 0; i < std::min(bytes.size(), sizeof answer.ifr_hwaddr.sa_data); ++i) {
    if (parse_unsigned(bytes[i], 16) != static_cast<unsigned char>(answer.ifr_hwaddr.sa_data[i])) return false;
  }
  return true;
}

ifreq Netdev::request() const noexcept {
  ifreq request{};
  std::memcpy(request.ifr_name, name_.data(), name_.size());
  return request;
}

int Netdev::locate() noexcept {
  ifreq answer{};
  answer.ifr_ifindex = index_;
  if (::ioctl(socket_.get(), SIOCGIFNAME, &answer) != 0) return errno;
  std::memcpy(name_.data(), answer.ifr_name, name_.size());
  return 0;
}

bool Netdev::still_there() noexcept {
  const auto before = name_;
  return locate() == 0 && name_ == before;
}

int Netdev::ethtool(void* command) noexcept {
  ifreq carrier = request();
  carrier.ifr_data = static_cast<char*>(command);
  return ::ioctl(socket_.get(), SIOCETHTOOL, &carrier) == 0 ? 0 : errno;
}

std::string Netdev::driver() {
  ethtool_drvinfo info{.cmd = ETHTOOL_GDRVINFO};
  if (ethtool(&info) != 0) return {};
  const std::string text(info.driver, ::strnlen(info.driver, sizeof info.driver));
  return text.substr(0, text.find('['));  // Enhanced IPoIB says "mlx5_core[ib_ipoib]".
}

std::uint32_t Netdev::statistics_count() {
  alignas(ethtool_sset_info) std::array<std::byte, sizeof(ethtool_sset_info) + sizeof(std::uint32_t)> buffer{};
  auto* info = reinterpret_cast<ethtool_sset_info*>(buffer.data());
  info->cmd = ETHTOOL_GSSET_INFO;
  info->sset_mask = 1U << ETH_SS_STATS;
  return ethtool(info) == 0 && info->sset_mask != 0 ? info->data[0] : 0;
}

}  // namespace rdmascope::pmd::ethtool
