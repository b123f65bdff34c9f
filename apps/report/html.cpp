#include "apps/report/html.h"

#include <initializer_list>
#include <utility>

#include "apps/explain/explain.h"
#include "apps/report/page_data.h"
#include "apps/report/page_template.h"
#include "engine/base/text.h"

namespace rdmascope::report {
namespace {

std::string replace(std::string_view text, char letter, std::string_view with) {
  std::string result;
  result.reserve(text.size());
  for (const char one : text) result += one == letter ? with : std::string_view(&one, 1);
  return result;
}

std::string html_text(std::string_view text) { return replace(replace(valid_utf8(text), '&', "&amp;"), '<', "&lt;"); }

/// JSON has '<' only within strings. Without it no name can end the script element or open a comment in it.
std::string script_data(std::string_view json) { return replace(json, '<', "\\u003c"); }

}  // namespace

std::string filled(std::string_view page_template, std::string_view text, std::string_view data) {
  // In the template's order. What has been filled in is never searched, so a name cannot pass for a slot.
  const std::initializer_list<std::pair<std::string_view, std::string>> slots{
      {"@slot(text)", html_text(text)},
      {"@slot(data)", script_data(data)},
  };
  std::string page;
  std::string_view rest = page_template;
  for (const auto& [slot, content] : slots) {
    const std::size_t at = rest.find(slot);
    page.append(rest.substr(0, at)).append(content);
    rest = rest.substr(at).substr(slot.size());
  }
  return page.append(rest);
}

std::string to_html(const analysis::Report& report, std::span<const std::string> files) {
  return filled(report_template(), explain::to_text(report), page_data(report, files));
}

}  // namespace rdmascope::report
