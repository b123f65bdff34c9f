#include "apps/cli/config.h"

#include <fcntl.h>
#include <toml++/toml.h>

#include <algorithm>
#include <array>
#include <map>

#include "engine/base/fd.h"
#include "engine/base/text.h"

namespace rdmascope::cli {
namespace {

constexpr std::size_t kLargestFile = 1 << 20;
constexpr std::size_t kLongestLine = 16 << 10;  // Also bounds how deeply a dotted key can nest.
constexpr std::array<std::string_view, 3> kDeviceKeys{"period", "slow-period", "counters"};
/// An empty array for one of these, as a template may leave, must not select everything.
constexpr std::array<std::string_view, 4> kAllIfUnset{"device", "counters", "source", "cores"};

using Options = std::map<std::string, Option>;

void add_options(const Command& command, Options& options) {
  for (const Option& option : options_of(command)) options.emplace(option.name, option);
  options.erase("config");
  options.erase("parameter");
}

std::string read_text(const std::string& path) {
  const Fd file(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  std::string text(kLargestFile + 1, '\0');
  std::size_t size = 0;
  ssize_t got = file ? 1 : -1;
  while (got > 0 && (got = ::read(file.get(), &text[size], text.size() - size)) > 0)
    size += static_cast<std::size_t>(got);
  if (got < 0) throw UsageError("cannot read the config file " + path + ": " + errno_text(errno));
  if (size > kLargestFile) throw UsageError(path + " is larger than 1 MiB, which no config file is");
  text.resize(size);
  if (text.find('\0') != std::string::npos) throw UsageError(path + " is not UTF-8 text; save it as UTF-8");
  for (std::size_t start = 0, line = 1; start < size; ++line) {
    const std::size_t end = std::min(text.find('\n', start), size);
    if (end - start > kLongestLine)
      throw UsageError(path + ":" + std::to_string(line) + ": the line is over 16 KiB; break it up");
    start = end + 1;
  }
  return text;
}

class ConfigFile {
 public:
  explicit ConfigFile(std::string path) : path_(std::move(path)) {
    try {
      root_ = toml::parse(read_text(path_), path_);
    } catch (const toml::parse_error& error) {
      throw UsageError(at(error.source()) + ": not valid TOML (" + std::string(error.description()) +
                       "); write each option as in period = \"10us\"");
    }
  }

  [[nodiscard]] const toml::table& root() const { return root_; }
  [[nodiscard]] std::string at(const toml::source_region& where) const {
    return path_ + ":" + std::to_string(where.begin.line);
  }

  /// The values of `table`'s keys, which must be among `known`, by option name.
  [[nodiscard]] std::map<std::string, std::vector<Arguments::Value>> read(const toml::table& table,
                                                                          const Options& known) const {
    std::map<std::string, std::vector<Arguments::Value>> options;
    for (const auto& [key, node] : table) {
      if (&table == &root_ && (key == "devices" || key == "analysis") && node.is_table()) continue;
      std::string name(key.str());
      std::ranges::replace(name, '_', '-');
      const auto option = known.find(name);
      if (option == known.end()) {
        std::vector<std::string> names;
        for (const auto& each : known) names.push_back(each.first);
        throw UsageError(at(key.source()) + ": unknown key '" + std::string(key.str()) + "'; the keys here are " +
                         join(names));
      }
      if (options.contains(name)) throw UsageError(at(key.source()) + ": " + name + " is set twice; remove one");
      options[name] = values(node, option->second);
    }
    return options;
  }

 private:
  [[nodiscard]] std::vector<Arguments::Value> values(const toml::node& node, const Option& option) const {
    const auto value = [&](const toml::node& of, std::string text) {
      return Arguments::Value{std::move(text), std::string(option.name), at(of.source())};
    };
    const auto mistake = [&](const toml::node& of, const std::string& remedy) {
      return UsageError(value(of, "").origin() + ": " + remedy);
    };
    if (option.value.empty()) {
      if (!node.is_boolean()) throw mistake(node, "give true or false, without quotes");
      return std::vector(node.value_or(false) ? 1 : 0, value(node, ""));
    }
    const auto scalar = [&](const toml::node& of) {
      if (of.is_string()) return value(of, of.value_or(""));
      if (of.is_integer()) return value(of, std::to_string(of.value_or(std::int64_t{0})));
      throw mistake(of, of.is_table() ? "a device's own settings go under [devices.\"GLOB\"]"
                                      : "give " + std::string(option.value) + " in quotes");
    };
    if (!node.is_array()) return {scalar(node)};
    if (option.value != "LIST" && option.value != "GLOB" && option.name != "lid" && option.name != "trigger") {
      throw mistake(node, "give one value, not an array");
    }
    if (node.as_array()->empty() && std::ranges::find(kAllIfUnset, option.name) != kAllIfUnset.end()) {
      throw mistake(node, "the list is empty; name something, or leave it out to choose all");
    }
    std::vector<Arguments::Value> items;
    for (const toml::node& item : *node.as_array()) items.push_back(scalar(item));
    return items;
  }

  std::string path_;
  toml::table root_;
};

std::vector<Arguments::DeviceSection> device_sections(const ConfigFile& file, const Options& all,
                                                      const Arguments& flags) {
  const toml::table* devices = file.root()["devices"].as_table();
  if (devices == nullptr) return {};
  Options known;
  for (const std::string_view key : kDeviceKeys) known.insert(*all.find(std::string(key)));
  // A table is sorted by key, and the first match in the file is to hold.
  std::multimap<toml::source_position, Arguments::DeviceSection> in_order;
  for (const auto& [glob, node] : *devices) {
    if (!node.is_table()) throw UsageError(file.at(glob.source()) + ": name the devices, as in [devices.\"mlx5_*\"]");
    Arguments& own =
        in_order.emplace(glob.source().begin, Arguments::DeviceSection{std::string(glob.str())})->second.arguments;
    for (const auto& [name, values] : file.read(*node.as_table(), known)) {
      if (flags.has(name)) continue;
      for (const Arguments::Value& value : values) own.add(name, value);
    }
  }
  std::vector<Arguments::DeviceSection> sections;
  for (auto& [position, section] : in_order) sections.push_back(std::move(section));
  return sections;
}

/// The [analysis] table, as NAME=VALUE. The commands that analyse check the names.
void add_parameters(const ConfigFile& file, Arguments& arguments) {
  const toml::table* table = file.root()["analysis"].as_table();
  if (table == nullptr) return;
  for (const auto& [key, node] : *table) {
    const std::string value = node.is_number() ? std::to_string(node.value_or(0.0)) : node.value_or("");
    arguments.add("analysis", {std::string(key.str()) + "=" + value, "[analysis]", file.at(key.source())});
  }
}

}  // namespace

void apply_config(const Command& command, std::span<const Command> commands, Arguments& arguments) {
  const std::optional<std::string> path = arguments.text("config");
  if (!path) return;
  const ConfigFile file(*path);
  Options own;
  add_options(command, own);
  Options all = own;
  for (const Command& other : commands) {
    if ((other.groups & kSources) != 0) add_options(other, all);
  }
  add_parameters(file, arguments);
  arguments.device_sections = device_sections(file, all, arguments);
  for (const auto& [name, values] : file.read(file.root(), all)) {
    if (!own.contains(name) || arguments.has(name)) continue;
    for (const Arguments::Value& value : values) arguments.add(name, value);
  }
}

}  // namespace rdmascope::cli
