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

/// The dynamic loader names libraries by their paths, which may be relative.
bool is_private_path(std::string_view word) {
  constexpr std::string_view kPublic[] = {"/sys", "/dev/infiniband", "/dev/fwctl"};
  if (word.find('/') == std::string_view::npos || word == "/usr") return false;
  if (word.find(".so") != std::string_view::npos) return true;
  return word.starts_with('/') && std::ranges::none_of(kPublic, [&](std::string_view folder) {
           return word.starts_with(folder) && !is_in_word(word, folder.size());
         });
}

}  // namespace

void Anonymiser::rename(const std::string& name, std::string neutral) {
  if (!name.empty()) names_.emplace(name, std::move(neutral));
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
    const std::size_t start = words[i].find_first_not_of("('`");
    const std::size_t end = words[i].find_last_not_of(")'`,.:;") + 1;
    if (start >= end) continue;
    const std::string_view word = std::string_view(words[i]).substr(start, end - start);
    if (looks_like_address(word)) {
      words[i].replace(start, word.size(), "ADDRESS");
    } else if (is_private_path(word)) {
      words[i].replace(start, word.size(), "PATH");
    } else if (i != 0 && words[i - 1] == "LID" && parse_unsigned(word)) {
      words[i].replace(start, word.size(), "N");
    }
  }
  return join(words, " ");
}

}  // namespace rdmascope::doctor
