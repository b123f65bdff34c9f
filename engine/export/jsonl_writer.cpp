#include "engine/export/jsonl_writer.h"

#include <array>
#include <charconv>

#include "engine/base/text.h"
#include "engine/json/json.h"
#include "engine/model/pma.h"

namespace rdmascope::export_ {

void JsonlWriter::begin_stream(StreamId id, const Schema& schema) {
  Stream& stream = streams_[id];
  stream.identity = R"({"stream":)" + json::dump(schema.name) + R"(,"device":)" + json::dump(schema.device) +
                    R"(,"port":)" + (schema.port ? std::to_string(*schema.port) : "null") +
                    (schema.lid ? R"(,"lid":)" + std::to_string(*schema.lid) : "") + R"(,"source":)" +
                    json::dump(schema.source) + (schema.simulated ? R"(,"simulated":true)" : "");
  if (schema.scope == Scope::member || counts_queues(schema.scope)) {
    stream.identity += R"(,"label":)" + json::dump(schema.label);
    if (const auto pid = schema.metadata.find("pid"); pid != schema.metadata.end()) {
      if (const auto number = parse_unsigned(pid->second)) stream.identity += R"(,"pid":)" + std::to_string(*number);
    }
    for (const std::string key : {"command", "job", "pod"}) {
      const auto text = schema.metadata.find(key);
      if (text != schema.metadata.end()) stream.identity += ",\"" + key + "\":" + json::dump(text->second);
    }
  }
  for (const Counter& counter : schema.counters) stream.counter_keys.push_back(json::dump(counter.name) + ":");
  stream.roles = role_sums(schema.counters);
  for (const RoleSum& role : stream.roles) stream.role_keys.push_back(json::dump(role.role) + ":");
}

void JsonlWriter::frames(StreamId id, const FrameBlock& block) {
  const Stream& stream = streams_.at(id);
  for (std::size_t frame = 0; frame < block.frames; ++frame) {
    const FrameHeader& header = block.headers[frame];
    line_ = stream.identity;
    add(R"(,"seq":)", header.seq);
    add(R"(,"time_ns":)", header.time_ns);
    add(R"(,"read_ns":)", header.read_ns);
    add(R"(,"lost":)", header.lost);
    add(R"(,"missed":)", header.missed);
    add_values(stream, block.values_of(frame), block.flags_of(frame));
    add_roles(stream, block.values_of(frame), block.flags_of(frame));
    add_flags(stream, block.flags_of(frame));
    if (block.pma != nullptr) add_pma(block.pma[frame]);
    line_ += "}\n";
    std::fwrite(line_.data(), 1, line_.size(), out_);
  }
}

void JsonlWriter::add(std::string_view before, std::integral auto number) {
  std::array<char, 20> digits{};
  line_.append(before).append(digits.data(), std::to_chars(digits.data(), digits.data() + digits.size(), number).ptr);
}

/// Members are written with a comma after each, and the last one's gives way to the bracket.
void JsonlWriter::close(char bracket) {
  if (line_.back() == ',') line_.pop_back();
  line_ += bracket;
}

void JsonlWriter::add_values(const Stream& stream, const std::uint64_t* values, const Flags* flags) {
  line_ += R"(,"values":{)";
  for (std::size_t i = 0; i < stream.counter_keys.size(); ++i) {
    if ((flags[i] & kMissing) != 0) {
      line_.append(stream.counter_keys[i]).append("null");
    } else {
      add(stream.counter_keys[i], values[i]);
    }
    line_ += ',';
  }
  close('}');
}

void JsonlWriter::add_roles(const Stream& stream, const std::uint64_t* values, const Flags* flags) {
  line_ += R"(,"roles":{)";
  for (std::size_t i = 0; i < stream.roles.size(); ++i) {
    const RoleValue value = role_value(stream.roles[i], values, flags);
    const Scale scale = stream.roles[i].scale;
    const Wide scaled = value.total * scale.multiplier;
    if ((value.flags & kMissing) != 0) {
      line_.append(stream.role_keys[i]).append("null");
    } else if (scale.divisor == 1 && scaled <= UINT64_MAX) {
      add(stream.role_keys[i], static_cast<std::uint64_t>(scaled));
    } else {
      line_.append(stream.role_keys[i]).append(scaled_decimal(value.total, scale));
    }
    line_ += ',';
  }
  close('}');
}

void JsonlWriter::add_flags(const Stream& stream, const Flags* flags) {
  line_ += R"(,"flags":{)";
  for (std::size_t i = 0; i < stream.counter_keys.size(); ++i) {
    if (flags[i] == 0) continue;
    line_.append(stream.counter_keys[i]).append("[");
    for (const auto& [flag, name] : kFlagNames) {
      if ((flags[i] & flag) != 0) line_.append("\"").append(name).append("\",");
    }
    close(']');
    line_ += ',';
  }
  close('}');
}

void JsonlWriter::add_pma(const PmaView& view) {
  line_ += R"(,"pma":{)";
  for (std::size_t i = 0; i < kPmaFields.size(); ++i) {
    line_.append("\"").append(kPmaFields[i].name);
    if ((view.known >> i & 1U) != 0) {
      add("\":", view.values[i]);
    } else {
      line_ += "\":null";
    }
    line_ += ',';
  }
  close('}');
}

}  // namespace rdmascope::export_
