// The targets that read what a kernel or a fabric answers.
#include <vector>

#include "engine/base/text.h"
#include "pmd/mad/wire.h"
#include "pmd/netlink/queue_reader.h"
#include "pmd/netlink/replies.h"
#include "pmd/sysfs/parse.h"
#include "tests/fuzz/targets.h"

namespace rdmascope::fuzz {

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

/// One file's text, taken for each kind of attribute.
bool sysfs_target(std::string_view input) {
  using namespace pmd::sysfs;
  std::uint64_t value = 0;
  const bool counted = parse_counter(input, value) == 0;
  // The fast parser agrees with the standard library's.
  const std::string_view digits = input.substr(0, input.find_last_not_of(" \r\n") + 1);
  const auto expected = input.size() < kCounterTextBytes && digits.size() <= 20 ? parse_unsigned(digits) : std::nullopt;
  require(counted == expected.has_value() && value == expected.value_or(0));

  const std::string_view text = trim(input);
  const std::uint64_t rate = parse_rate(text);
  const auto lid = parse_lid(text);
  require(rate <= 1'000'000'000'000'000 && lid != 0 && lid != 0xffff);
  const auto type = parse_node_type(text);
  require(!type || !to_string(*type).empty());
  const bool layer = parse_link_layer(text) != LinkLayer::unknown;
  const bool cpus = parse_number_list(text, 255).has_value();
  return is_pci_address(text) || counted || rate != 0 || lid || type || layer || cpus;
}

}  // namespace rdmascope::fuzz
