// Stands in for libibverbs, libmlx5, the kernel's DEVX filter and the firmware. fake_mlx5.py describes its files.
//
// It shares nothing with pmd/mlx5. That has tables of bit offsets; this walks each mailbox field by field.

#include <dirent.h>
#include <endian.h>
#include <fcntl.h>
#include <infiniband/mlx5dv.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <map>
#include <sstream>
#include <string>
#include <vector>

#include "engine/base/fd.h"
#include "engine/base/nanos.h"

namespace {

using Bytes = std::vector<std::uint8_t>;
using Values = std::map<std::string, std::uint64_t>;

/// A layout is its fields in order, as NAME:BITS. A field without a name is reserved.
struct Layout {
  std::string name;
  std::string in;
  std::string out;
};

const std::string kInHeader = "opcode:16 :16 :16 op_mod:16 ";
const std::string kOutHeader = "status:8 :24 syndrome:32 ";

std::string traffic_layout() {
  std::string layout = ":64 :256";
  for (const char* kind : {"ib_unicast", "ib_multicast", "eth_broadcast", "eth_unicast", "eth_multicast"}) {
    for (const std::string way : {" received_", " transmitted_"})
      layout += way + kind + ".packets:64" + way + kind + ".octets:64";
  }
  return layout + " :2560";
}

const std::string kPpcntHeader = ":8 local_port:8 pnat:2 :8 grp:6 clear:1 :26 prio_tc:5 ";
const std::string kReactionPoint =
    ":64 :96 :4 clamp_tgt_rate:1 :3 clamp_tgt_rate_after_time_inc:1 :23 :32 rpg_time_reset:32 rpg_byte_reset:32 "
    "rpg_threshold:32 rpg_max_rate:32 rpg_ai_rate:32 rpg_hai_rate:32 rpg_gd:32 rpg_min_dec_fac:32 rpg_min_rate:32 :224 "
    "rate_to_set_on_first_cnp:32 dce_tcp_g:32 dce_tcp_rtt:32 rate_reduce_monitor_period:32 :32 initial_alpha_value:32 "
    ":1184";
const std::string kNotificationPoint =
    ":64 :160 min_time_between_cnps:32 :18 cnp_dscp:6 :4 cnp_prio_mode:1 cnp_802p_prio:3 :1824";

const std::map<std::uint64_t, Layout> kLayouts{
    {0x100,
     {"hca_cap", ":64",
      ":64 :210 access_register_user:1 :142 cc_query_allowed:1 :31 vport_counters:1 :54 num_ports:8 :1096 "
      "native_port_num:8 num_vhca_ports:8 :31208"}},
    {0x770, {"vport", "other_vport:1 :11 port_num:4 vport_number:16 :96 clear:1 :31 :32", traffic_layout()}},
    {0x822, {"cong_status", ":24 priority:4 cong_protocol:4 :32", ":32 enable:1 :31"}},
    {0x824, {"cong_params", ":28 cong_protocol:4 :32", kReactionPoint}},
    {0x826,
     {"cong_statistics", "clear:1 :31 :32",
      ":64 rp_cur_flows:32 sum_flows:32 rp_cnp_ignored:64 rp_cnp_handled:64 :256 time_stamp:64 accumulators_period:32 "
      "np_ecn_marked_roce_packets:64 np_cnp_sent:64 :1376"}},
    {0x842, {"lag", ":64", ":29 lag_state:3 :32"}},
    {0xB0C,
     {"ppcnt", ":16 register_id:16 argument:32 " + kPpcntHeader + ":1984",
      ":64 :64 rx_octets:64 :192 rx_frames:64 tx_octets:64 :192 tx_frames:64 rx_pause:64 rx_pause_duration:64 "
      "tx_pause:64 tx_pause_duration:64 rx_pause_transition:64 rx_discards:64 :960"}},
};

/// Calls `visit(name, first bit, bits)` for each field, and returns the layout's length in bytes.
template <class Visit>
std::size_t walk(const std::string& layout, Visit visit) {
  std::istringstream fields(layout);
  std::size_t bit = 0;
  for (std::string field; fields >> field;) {
    const std::size_t bits = std::stoul(field.substr(field.find(':') + 1));
    visit(field.substr(0, field.find(':')), bit, bits);
    bit += bits;
  }
  return bit / 8;
}

/// Bits set in reserved fields are counted under "reserved".
Values decode(const std::string& layout, const Bytes& mailbox) {
  Values values;
  walk(layout, [&](const std::string& name, std::size_t first, std::size_t bits) {
    std::uint64_t& value = values[name.empty() ? "reserved" : name];
    for (std::size_t bit = first; bit < std::min(first + bits, mailbox.size() * 8); ++bit) {
      value = (name.empty() ? value : value * 2) + ((mailbox[bit / 8] << bit % 8 & 0x80) != 0 ? 1 : 0);
    }
  });
  return values;
}

/// Fields take the setting `prefix` + NAME. Reserved ones are filled with noise, so that a misplaced read shows.
Bytes encode(const std::string& layout, const Values& settings, const std::string& prefix) {
  Bytes mailbox(walk(layout, [](auto&&...) {}));
  walk(layout, [&](const std::string& name, std::size_t first, std::size_t bits) {
    const auto setting = settings.find(prefix + name);
    const std::uint64_t value = setting == settings.end() ? 0 : setting->second;
    for (std::size_t i = 0; i < bits; ++i) {
      const bool set = name.empty() ? (first + i) % 3 == 0 : (value >> (bits - 1 - i) & 1) != 0;
      if (set) mailbox[(first + i) / 8] |= 0x80 >> (first + i) % 8;
    }
  });
  return mailbox;
}

std::string folder() {
  const char* path = std::getenv("FAKE_MLX5");
  return path != nullptr ? path : "";
}

Values settings_of(const std::string& nic) {
  Values settings;
  std::ifstream file(folder() + '/' + nic + ".nic");
  std::string name;
  for (std::uint64_t value = 0; file >> name >> value;) settings[name] = value;
  return settings;
}

void log(const std::string& nic, const std::string& event, const Values& fields = {}) {
  std::string line = event;
  for (const auto& [name, value] : fields) line += ' ' + name + '=' + std::to_string(value);
  line += '\n';
  const rdmascope::Fd file(
      ::open((folder() + '/' + nic + ".log").c_str(), O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0644));
  if (::write(file.get(), line.data(), line.size()) < 0) std::abort();
}

struct Answer {
  Bytes request;
  int error = 0;
  Bytes reply;
};

struct Context : ibv_context {
  std::string nic;
  bool frozen = false;
  rdmascope::Nanos latency = 0;
  bool sleeps = false;
  std::vector<Answer> answers;  ///< Kept only when frozen.
};

Answer refusal(std::uint64_t status, std::uint64_t syndrome) {
  return {.error = EREMOTEIO, .reply = encode(kOutHeader, {{"status", status}, {"syndrome", syndrome}}, "")};
}

Answer execute(const Context& context, const Bytes& request, std::size_t reply_size) {
  const auto known = kLayouts.find(decode(kInHeader, request)["opcode"]);
  if (known == kLayouts.end()) {
    log(context.nic, "unknown", decode(kInHeader, request));
    return {.error = EINVAL};
  }
  const auto& [name, in, out] = known->second;
  Values fields = decode(kInHeader + in, request);
  if (name == "ppcnt" && fields["register_id"] != 0x5008) return refusal(3, 2);
  log(context.nic, name, fields);

  Values settings = settings_of(context.nic);
  for (; settings["stall"] != 0; settings = settings_of(context.nic))
    rdmascope::sleep_for(10 * rdmascope::kMillisecond);
  if (const std::uint64_t error = settings[name + ".errno"]; error != 0) return {.error = static_cast<int>(error)};
  if (settings[name + ".status"] != 0) return refusal(settings[name + ".status"], settings[name + ".syndrome"]);
  if (request.size() != walk(kInHeader + in, [](auto&&...) {})) return refusal(0x50, 0);
  if (fields["op_mod"] != (name == "hca_cap" || name == "ppcnt" ? 1 : 0)) return refusal(3, 1);
  if (name == "ppcnt" && fields["grp"] != 0x10) return refusal(3, 2);

  // The settings of a command that selects something are named after its selectors: ppcnt.1.3.rx_pause.
  std::string prefix = name + '.';
  for (const char* selector : {"port_num", "local_port", "prio_tc", "cong_protocol", "priority"}) {
    if (fields.contains(selector)) prefix += std::to_string(fields[selector]) + '.';
  }
  const Bytes reply = encode(kOutHeader + (prefix == "cong_params.2." ? kNotificationPoint : out), settings, prefix);
  return reply.size() == reply_size ? Answer{.reply = reply} : refusal(0x51, 0);
}

int deliver(const Answer& answer, void* out) {
  if (!answer.reply.empty()) std::memcpy(out, answer.reply.data(), answer.reply.size());
  return answer.error;
}

}  // namespace

extern "C" {

ibv_device**(ibv_get_device_list)(int* count) {
  std::vector<ibv_device*> devices;
  DIR* const stream = ::opendir(folder().c_str());
  while (const dirent* entry = stream != nullptr ? ::readdir(stream) : nullptr) {
    const std::string_view file = entry->d_name;
    if (file.ends_with(".nic"))
      file.copy(devices.emplace_back(new ibv_device{.node_type = IBV_NODE_CA})->name, file.size() - 4);
  }
  if (stream != nullptr) ::closedir(stream);
  if (count != nullptr) *count = static_cast<int>(devices.size());
  auto** const list = new ibv_device* [devices.size() + 1] {};
  std::ranges::copy(devices, list);
  return list;
}

void ibv_free_device_list(ibv_device** list) {
  for (ibv_device** device = list; *device != nullptr; ++device) delete *device;
  delete[] list;
}

const char* ibv_get_device_name(ibv_device* device) { return device->name; }

__be64 ibv_get_device_guid(ibv_device* device) { return htobe64(settings_of(device->name)["guid"]); }

ibv_context* mlx5dv_open_device(ibv_device* device, mlx5dv_context_attr* attr) {
  log(device->name, "open", {{"flags", attr->flags}});
  Values settings = settings_of(device->name);
  errno = attr->flags == MLX5DV_CONTEXT_FLAGS_DEVX ? static_cast<int>(settings["open.errno"]) : EINVAL;
  if (errno != 0) return nullptr;
  return new Context{{},
                     device->name,
                     settings["frozen"] != 0,
                     static_cast<rdmascope::Nanos>(settings["latency_ns"]),
                     settings["sleeps"] != 0};
}

int ibv_close_device(ibv_context* context) {
  log(static_cast<Context*>(context)->nic, "close");
  delete static_cast<Context*>(context);
  return 0;
}

int mlx5dv_devx_general_cmd(ibv_context* context, const void* in, size_t inlen, void* out, size_t outlen) {
  Context& ours = *static_cast<Context*>(context);
  if (ours.sleeps) {
    rdmascope::sleep_for(ours.latency);
  } else if (ours.latency != 0) {
    for (const auto end = rdmascope::monotonic_now() + ours.latency; rdmascope::monotonic_now() < end;) continue;
  }
  for (const Answer& answer : ours.answers) {
    if (answer.request.size() == inlen && std::memcmp(answer.request.data(), in, inlen) == 0)
      return deliver(answer, out);
  }
  const Bytes request(static_cast<const std::uint8_t*>(in), static_cast<const std::uint8_t*>(in) + inlen);
  Answer answer = execute(ours, request, outlen);
  answer.request = request;
  if (ours.frozen) ours.answers.insert(ours.answers.begin(), answer);
  return deliver(answer, out);
}

}  // extern "C"
