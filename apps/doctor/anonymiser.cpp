#include "apps/doctor/anonymiser.h"

#include <algorithm>
#include <cctype>
#include <vector>

#include "engine/base/text.h"

namespace rdmascope::doctor {
namespace {

bool is_in_word(std::string_view text, std::size_t at) {
  return at < text.size() && (std::isalnum(static_cast<unsigned char>(text[at])) != 0 || text[at] == '_');
}

/// MACs, GUIDs, GIDs, IPv6 and PCI addresses have two colons or more. A PCI id has one.
bool looks_like_address(std::string_view word) { return std::ranges::count(word, ':') >= 2; }

bool is_private_path(std::string_view word) {
  return word.starts_with('/') && word != "/sys" && !word.starts_with("/sys/") && !word.starts_with("/dev/");
}

}  // namespace

void Anonymiser::rename(const std::string& name, std::string neutral) {
  if (!name.empty()) names_.try_emplace(name, std::move(neutral));
}

/// In one pass, so that no neutral name is taken for a real one.
std::string Anonymiser::with_neutral_names(std::string_view text) const {
  std::vector<std::pair<std::string_view, std::string_view>> present;
  for (const auto& [name, neutral] : names_) {
    if (text.find(name) != std::string_view::npos) present.emplace_back(name, neutral);
  }
  std::string result;
  for (std::size_t at = 0; at < text.size();) {
    // They are sorted, so the last that matches is the longest.
    const auto match = std::find_if(present.rbegin(), present.rend(), [&](const auto& entry) {
      return text.substr(at).starts_with(entry.first) && (at == 0 || !is_in_word(text, at - 1)) &&
             !is_in_word(text, at + entry.first.size());
    });
    result += match == present.rend() ? text.substr(at, 1) : match->second;
    at += match == present.rend() ? 1 : match->first.size();
  }
  return result;
}

std::string Anonymiser::operator()(std::string_view text) const {
  std::vector<std::string> words = split(with_neutral_names(text), ' ');
  for (std::size_t i = 0; i < words.size(); ++i) {
    const std::size_t length = words[i].find_last_not_of(",.:;") + 1;
    const std::string_view word = std::string_view(words[i]).substr(0, length);
    if (looks_like_address(word)) {
      words[i].replace(0, length, "ADDRESS");
    } else if (is_private_path(word)) {
      words[i].replace(0, length, "PATH");
    } else if (i != 0 && words[i - 1] == "LID" && parse_unsigned(word)) {
      words[i].replace(0, length, "N");
    }
  }
  return join(words, " ");
}

}  // namespace rdmascope::doctor
