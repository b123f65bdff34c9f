#include "engine/record/file_names.h"

#include <algorithm>
#include <array>
#include <ctime>
#include <utility>

#include "engine/base/error.h"
#include "engine/base/text.h"
#include "engine/capture/paths.h"

namespace rdmascope::record {
namespace {

constexpr std::string_view kHostField = "{host}";
constexpr std::string_view kTimeField = "{time}";
/// What a time looks like. No file's name has a slash, so it can stand for a digit.
constexpr std::string_view kTimeShape = "////////T//////Z";
constexpr std::size_t kNumberDigits = 6;
constexpr std::uint64_t kHighestNumber = std::uint64_t{1} << 60;

std::string filled(std::string text, std::string_view field, std::string_view value) {
  for (std::size_t at = 0; (at = text.find(field, at)) != std::string::npos; at += value.size()) {
    text.replace(at, field.size(), value);
  }
  return text;
}

/// In UTC, so that names sort by time on every host and through a change of daylight saving.
std::string with_time(std::string name, Nanos unix_ns) {
  const std::time_t seconds = unix_ns / kSecond;
  std::tm utc{};
  std::array<char, 32> text{};
  std::strftime(text.data(), text.size(), "%Y%m%dT%H%M%SZ", ::gmtime_r(&seconds, &utc));
  return filled(std::move(name), kTimeField, text.data());
}

bool has_shape(std::string_view text, std::string_view shape) {
  return std::ranges::equal(text, shape, [](char found, char wanted) {
    return wanted == '/' ? found >= '0' && found <= '9' : found == wanted;
  });
}

}  // namespace

FileNames::FileNames(const std::string& pattern, std::string host) : host_(std::move(host)) {
  std::ranges::replace(host_, '/', '_');
  // Cut before the host is filled in, since its name may have dots.
  const std::size_t name = pattern.rfind('/') + 1;
  const std::size_t extension = capture::extension_at(pattern);
  directory_ = filled(pattern.substr(0, name), kHostField, host_);
  stem_ = filled(pattern.substr(name, extension - name), kHostField, host_);
  extension_ = filled(pattern.substr(extension), kHostField, host_);
  if (directory_.find(kTimeField) != std::string::npos) {
    throw UsageError(pattern + " has {time} in a directory's name; put it in the file's");
  }
}

bool FileNames::has_time() const { return pattern().find(kTimeField) != std::string::npos; }

std::string FileNames::plain(Nanos unix_ns) const { return with_time(pattern(), unix_ns); }

std::string FileNames::numbered(Nanos unix_ns, std::uint64_t number) const {
  std::string digits = std::to_string(number);
  digits.insert(0, kNumberDigits - std::min(digits.size(), kNumberDigits), '0');
  return with_time(directory_ + stem_ + '.' + digits + extension_, unix_ns);
}

std::optional<std::uint64_t> FileNames::number_in(std::string_view name) const {
  const std::string before = filled(stem_ + '.', kTimeField, kTimeShape);
  const std::string after = filled(extension_, kTimeField, kTimeShape);
  if (name.size() < before.size() + kNumberDigits + after.size() || !has_shape(name.substr(0, before.size()), before) ||
      !has_shape(name.substr(name.size() - after.size()), after)) {
    return std::nullopt;
  }
  const auto number = parse_unsigned(name.substr(before.size(), name.size() - before.size() - after.size()));
  return number && *number < kHighestNumber ? number : std::nullopt;
}

}  // namespace rdmascope::record
