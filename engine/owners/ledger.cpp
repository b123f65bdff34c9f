#include "engine/owners/ledger.h"

#include <algorithm>
#include <limits>

#include "engine/rate/signals.h"

namespace rdmascope::owners {
namespace {

constexpr Nanos kRemembered = 180 * kSecond;
constexpr Nanos kForgetEvery = 10 * kSecond;
constexpr Nanos kMostOutOfOrder = 3 * kSecond;  // Among the streams of a capture.
constexpr std::uint64_t kOldestAge = 86400 * kSecond;
constexpr Nanos kEndOfTime = std::numeric_limits<Nanos>::max();
constexpr std::size_t kMostAccounts = 4096;
constexpr std::size_t kMostQuestions = 4096;
constexpr std::size_t kSharesInAnswer = 4;
constexpr std::size_t kBreaks = kColumns;

std::vector<RoleSum> error_roles(const Schema& schema) {
  std::vector<RoleSum> sums = role_sums(schema.counters);
  std::erase_if(sums, [](const RoleSum& sum) {
    return std::ranges::none_of(rate::kSignals, [&](const rate::SignalDef& signal) {
      return signal.is_error() && std::ranges::count(signal.roles, sum.role) != 0;
    });
  });
  return sums;
}

std::uint64_t growth(const auto& first, const auto& last, std::size_t column) {
  return last.values[column] - std::min(first.values[column], last.values[column]);
}

Nanos age_in(const auto& sample) { return static_cast<Nanos>(std::min(sample.values[port_column::age], kOldestAge)); }

/// The first few, and the rest as one, whose `processes` is 0.
void shorten(std::vector<Share>& shares) {
  std::erase_if(shares, [](const Share& share) { return share.packets() == 0; });
  if (shares.size() <= kSharesInAnswer) return;
  Share rest{.processes = 0};
  for (std::size_t i = kSharesInAnswer - 1; i < shares.size(); ++i) rest.add(shares[i]);
  shares.resize(kSharesInAnswer);
  shares.back() = std::move(rest);
  shares.shrink_to_fit();
}

}  // namespace

const Ledger::Sample* Ledger::Account::at(Nanos time) const {
  const auto next = std::ranges::upper_bound(samples, time, {}, &Sample::time_ns);
  return next == samples.begin() ? nullptr : &*std::prev(next);
}

void Ledger::begin_stream(StreamId id, const Schema& schema) {
  const StreamKind kind = kind_of(schema);
  if (kind == StreamKind::other && schema.scope != Scope::qp_set) return;
  Port& port = ports_[{schema.host, schema.port_name()}];
  if (port.accounts.size() >= kMostAccounts) return;
  port.blank = {.device = schema.device, .port = schema.port.value_or(0), .simulated = schema.simulated};
  const std::string start = kind == StreamKind::other ? std::to_string(id) : schema.metadata.at("since");
  Account& account = port.accounts[std::to_string(static_cast<int>(kind)) + schema.name + '\0' + start];
  account.kind = kind;
  account.process = process_of(schema);
  if (kind == StreamKind::other) account.errors = error_roles(schema);
  ++account.streams;
  streams_[id] = {&port, &account};
}

void Ledger::end_stream(StreamId id) {
  if (const auto ended = streams_.extract(id)) --ended.mapped().account->streams;
}

void Ledger::add_frame(Account& account, const FrameBlock& block, std::size_t frame) {
  const FrameHeader& header = block.headers[frame];
  if (header.time_ns <= account.seen_ns) return;  // Files may overlap.
  account.seen_ns = header.time_ns;
  const std::uint64_t* values = block.values_of(frame);
  const Flags* flags = block.flags_of(frame);
  Sample sample{header.time_ns};
  if (account.kind == StreamKind::other) {
    if ((header.flags & kMissing) != 0) return;
    for (const RoleSum& sum : account.errors) {
      sample.values.push_back(static_cast<std::uint64_t>(role_value(sum, values, flags).total));
    }
  } else {
    sample.values.assign(values, values + kColumns);
    sample.counted = {(flags[0] & kMissing) == 0, (flags[1] & kMissing) == 0};
  }
  if (account.kind == StreamKind::port) {
    if ((flags[port_column::tx_packets] | flags[port_column::rx_packets]) != 0) ++account.breaks;
    if ((flags[port_column::age] & kMissing) != 0) return;
    sample.values.push_back(account.breaks);
  } else if (account.kind == StreamKind::process && header.seq == 0) {
    account.samples.push_back({header.time_ns - 1, std::vector<std::uint64_t>(kColumns)});
  } else if (!account.samples.empty() && account.samples.back().values == sample.values &&
             account.samples.back().counted == sample.counted) {
    return;
  }
  account.samples.push_back(std::move(sample));
}

void Ledger::frames(StreamId id, const FrameBlock& block) {
  const auto stream = streams_.find(id);
  if (stream == streams_.end() || block.frames == 0) return;
  const auto [port, account] = stream->second;
  for (std::size_t frame = 0; frame < block.frames; ++frame) add_frame(*account, block, frame);
  if (account->kind == StreamKind::port && !account->samples.empty()) {
    if (port->own != account) answer(*port, kEndOfTime);  // The engine has restarted.
    port->own = account;
    answer(*port, account->seen_ns - kMostOutOfOrder);
  }
  if (account->seen_ns >= port->forget_at_ns) forget(*port, account->seen_ns);
}

void Ledger::forget(Port& port, Nanos now) const {
  port.forget_at_ns = now + kForgetEvery;
  const Nanos before = now - kRemembered;
  std::erase_if(port.accounts, [&](const auto& entry) {
    const Account& account = entry.second;
    return !pinned_ns_ && account.streams == 0 && account.seen_ns < before && &account != port.own;
  });
  for (auto& [key, account] : port.accounts) {
    std::deque<Sample>& samples = account.samples;
    if (samples.empty()) continue;
    const auto after = [&](Nanos time) { return std::ranges::upper_bound(samples, time, {}, &Sample::time_ns); };
    const auto first = pinned_ns_ ? std::max(after(*pinned_ns_), samples.begin() + 1) : samples.begin();
    const auto kept = after(before);
    if (kept - first > 1) samples.erase(first, std::prev(kept));
  }
}

std::vector<Ledger::PortKey> Ledger::ports() const {
  std::vector<PortKey> keys;
  for (const auto& [key, port] : ports_) {
    const auto published = [](const auto& entry) {
      return entry.second.kind == StreamKind::port && entry.second.streams != 0;
    };
    if (std::ranges::any_of(port.accounts, published)) keys.push_back(key);
  }
  return keys;
}

std::optional<Ledger::Moment> Ledger::latest(const PortKey& key) const {
  const auto port = ports_.find(key);
  if (port == ports_.end() || port->second.own == nullptr || port->second.own->samples.size() < 2) return std::nullopt;
  const Sample& sample = *(port->second.own->samples.end() - 2);
  return Moment{sample.time_ns, sample.time_ns - age_in(sample)};
}

std::optional<Usage> Ledger::between(const PortKey& key, Nanos from, Nanos to) const {
  const auto port = ports_.find(key);
  return port == ports_.end() ? std::nullopt : usage_of(port->second, from, to);
}

std::optional<Usage> Ledger::usage_of(const Port& port, Nanos from, Nanos to) {
  if (port.own == nullptr) return std::nullopt;
  const Sample& first = port.own->at(from) != nullptr ? *port.own->at(from) : port.own->samples.front();
  const Sample* last = port.own->at(to);
  if (last == nullptr || last->time_ns <= first.time_ns) return std::nullopt;
  Usage usage = port.blank;
  usage.from_ns = first.time_ns;
  usage.to_ns = last->time_ns;
  usage.stale_ns = std::max(age_in(first), age_in(*last));
  usage.query_ns = static_cast<Nanos>(growth(first, *last, port_column::query_time));
  usage.qps = last->values[port_column::qps];
  usage.unlisted_qps = last->values[port_column::unlisted_qps];
  if (first.counted[0] && growth(first, *last, kBreaks) == 0) {
    usage.tx_packets = growth(first, *last, port_column::tx_packets);
    usage.rx_packets = growth(first, *last, port_column::rx_packets);
  }
  add_shares(port, usage);
  return usage;
}

void Ledger::add_shares(const Port& port, Usage& usage) {
  std::map<Process, Share> shares;
  std::map<std::uint32_t, std::optional<Errors>> errors;  // By pid, which is 0 for a set of several processes.
  for (const auto& [key, account] : port.accounts) {
    const Sample* last = account.at(usage.to_ns);
    if (account.kind == StreamKind::port || last == nullptr) continue;
    if (account.streams == 0 && account.seen_ns <= usage.from_ns) continue;
    const Sample& first = account.at(usage.from_ns) != nullptr ? *account.at(usage.from_ns) : account.samples.front();
    if (account.kind == StreamKind::other) {
      Errors counted;
      for (std::size_t i = 0; i < account.errors.size(); ++i) counted[account.errors[i].role] = growth(first, *last, i);
      add_errors(errors[account.process.pid], counted);
      continue;
    }
    const auto packets = [&](std::size_t way) {
      return last->counted.at(way) ? std::optional(growth(first, *last, way)) : std::nullopt;
    };
    const Share share{.qps = std::max(first.values[process_column::qps], last->values[process_column::qps]),
                      .tx_packets = packets(process_column::tx_packets),
                      .rx_packets = packets(process_column::rx_packets),
                      .possible_wraps = growth(first, *last, process_column::possible_wraps),
                      .qp_changes = growth(first, *last, process_column::qp_changes),
                      .uncounted_qps = last->values[process_column::uncounted_qps]};
    if (share.qps == 0 && share.packets() == 0 && share.qp_changes == 0) continue;
    shares.try_emplace(identity_of(account.process), Share{account.process}).first->second.add(share);
  }
  for (auto& [identity, share] : shares) {
    if (const auto own = share.process.pid != 0 ? errors.find(share.process.pid) : errors.end(); own != errors.end()) {
      share.errors = errors.extract(own).mapped();
    }
    usage.shares.push_back(std::move(share));
  }
  for (const auto& [pid, counted] : errors) add_errors(usage.other_errors, counted);
  sort_by_packets(usage.shares);
}

std::shared_ptr<const std::optional<Usage>> Ledger::ask(const PortKey& key, Nanos start, Nanos end) {
  const auto port = ports_.find(key);
  if (port == ports_.end()) return nullptr;
  std::deque<Question>& questions = port->second.questions;
  if (questions.size() == kMostQuestions) questions.pop_front();
  auto answer = std::make_shared<std::optional<Usage>>();
  questions.push_back({start, end, answer});
  return answer;
}

void Ledger::answer(Port& port, Nanos complete_until) {
  for (; port.own != nullptr && !port.questions.empty(); port.questions.pop_front()) {
    const Question& question = port.questions.front();
    const auto answer = question.answer.lock();
    if (!answer) continue;
    const std::deque<Sample>& samples = port.own->samples;
    const auto holds_end = [&](const Sample& sample) { return sample.time_ns - age_in(sample) >= question.end_ns; };
    const auto after = std::ranges::lower_bound(samples, question.end_ns, {}, &Sample::time_ns);
    const auto last = std::find_if(after, samples.end(), holds_end);
    const Nanos to = last == samples.end() ? kEndOfTime : last->time_ns;
    if (to > complete_until) return;
    std::optional<Usage> usage = usage_of(port, question.start_ns, to);
    if (!usage || usage->to_ns <= question.start_ns || usage->from_ns >= question.end_ns) continue;
    usage->shares = grouped(usage->shares, Grouping::any);
    shorten(usage->shares);
    *answer = std::move(usage);
  }
}

void Ledger::flush() {
  for (auto& [key, port] : ports_) answer(port, kEndOfTime);
  streams_.clear();
  ports_.clear();
}

}  // namespace rdmascope::owners
