#include "apps/serve/exposition.h"

#include <fmt/core.h>

#include <array>

#include "engine/base/text.h"

namespace rdmascope::serve {
namespace {

constexpr std::array<std::string_view, 3> kTypeNames{"counter", "gauge", "histogram"};

void append_escaped(std::string& out, std::string_view text, bool quoted) {
  for (const char letter : valid_utf8(text)) {
    if (letter == '\\' || letter == '\n' || (quoted && letter == '"')) out += '\\';
    out += letter == '\n' ? 'n' : letter;
  }
}

void append_sample(std::string& out, std::string_view name, std::string_view suffix, const Labels& labels,
                   std::string_view value) {
  out.append(name).append(suffix);
  if (!labels.text().empty()) out.append("{").append(labels.text()).append("}");
  out.append(" ").append(value).append("\n");
}

std::string shortest(double value) { return fmt::format("{}", value); }

}  // namespace

Labels::Labels(std::initializer_list<std::pair<std::string_view, std::string_view>> labels) {
  for (const auto& [name, value] : labels) append(name, value);
}

Labels Labels::with(std::string_view name, std::string_view value) const {
  Labels more = *this;
  more.append(name, value);
  return more;
}

void Labels::append(std::string_view name, std::string_view value) {
  if (!text_.empty()) text_ += ',';
  text_.append(name).append("=\"");
  append_escaped(text_, value, /*quoted=*/true);
  text_ += '"';
}

std::string* Exposition::begin_series(const Metric& metric, const Labels& labels) {
  auto found = families_.find(metric.name);
  if (found == families_.end()) {
    std::string heading = fmt::format("# HELP {} ", metric.name);
    append_escaped(heading, metric.help, /*quoted=*/false);
    heading += fmt::format("\n# TYPE {} {}\n", metric.name, kTypeNames[static_cast<std::size_t>(metric.type)]);
    found = families_.emplace(metric.name, Family{.lines = std::move(heading)}).first;
  }
  return found->second.series.insert(labels.text()).second ? &found->second.lines : nullptr;
}

void Exposition::add(const Metric& metric, const Labels& labels, std::string_view decimal) {
  if (std::string* lines = begin_series(metric, labels)) append_sample(*lines, metric.name, "", labels, decimal);
}

void Exposition::add(const Metric& metric, const Labels& labels, std::uint64_t value) {
  add(metric, labels, std::to_string(value));
}

void Exposition::add(const Metric& metric, const Labels& labels, double value) { add(metric, labels, shortest(value)); }

void Exposition::add_histogram(const Metric& metric, const Labels& labels, std::span<const double> bounds,
                               std::span<const double> weights, double sum) {
  std::string* lines = begin_series(metric, labels);
  if (lines == nullptr) return;
  double so_far = 0;
  for (std::size_t i = 0; i < weights.size(); ++i) {
    so_far += weights[i];
    const std::string bound = i < bounds.size() ? shortest(bounds[i]) : "+Inf";
    append_sample(*lines, metric.name, "_bucket", labels.with("le", bound), shortest(so_far));
  }
  append_sample(*lines, metric.name, "_sum", labels, shortest(sum));
  append_sample(*lines, metric.name, "_count", labels, shortest(so_far));
}

void Exposition::drop(const std::string& glob) {
  std::erase_if(families_, [&](const auto& family) { return glob_matches(glob, family.first); });
}

std::string Exposition::text() const {
  std::string page;
  for (const auto& [name, family] : families_) page += family.lines;
  return page;
}

}  // namespace rdmascope::serve
