#include <algorithm>

#include <fmt/core.h>

#include "apps/explain/owner_text.h"
#include "apps/explain/words.h"
#include "apps/top/panes.h"
#include "engine/base/quantity.h"

namespace rdmascope::top {
namespace {

constexpr int kRateWidth = 11;
constexpr int kPartWidth = 14;
constexpr int kWidestOwner = 44;

std::string packet_rate(std::optional<std::uint64_t> packets, Nanos length) {
  return packets ? short_count(static_cast<double>(*packets) / to_seconds(length)) + "/s" : std::string(kUnknown);
}

}  // namespace

int draw_owners(Canvas& canvas, Rows rows, const PortRow& port) {
  if (!port.owners || rows.count < 2) return 0;
  const owners::Usage& usage = *port.owners;
  const int name_end = std::min(1 + kWidestOwner, canvas.width() - 2 * kRateWidth - kPartWidth - 1);
  const auto draw_figures = [&](int y, const std::array<std::string, 3>& figures, Style style) {
    canvas.write_right(name_end + kPartWidth, y, figures[0], style);
    canvas.write_right(name_end + kPartWidth + kRateWidth, y, figures[1], style);
    canvas.write_right(name_end + kPartWidth + 2 * kRateWidth, y, figures[2], style);
  };
  canvas.rule(rows.top);
  const int x = canvas.write(1, rows.top, " Owners ", Style::strong);
  canvas.write(x, rows.top, "up to " + format_duration(usage.stale_ns) + " old, of " + port.name + " ", Style::faint,
               name_end - x);
  draw_figures(rows.top, {" packets", " rx", " tx"}, Style::faint);

  const std::uint64_t rest = usage.unattributed().value_or(0);
  const int room = rows.count - 1 - (rest != 0 && rows.count > 2 ? 1 : 0);
  int y = rows.top + 1;
  for (const owners::Share& share : usage.shares) {
    if (y - rows.top > room) break;
    canvas.write(1, y, explain::owner_name(share), Style::plain, name_end - 1);
    const bool idle = share.tx_packets && share.packets() == 0;
    draw_figures(y,
                 {idle ? "idle" : explain::owner_part(share, usage), packet_rate(share.rx_packets, usage.length()),
                  packet_rate(share.tx_packets, usage.length())},
                 Style::plain);
    if (const std::string errors = explain::errors_in_words(share.errors.value_or(owners::Errors()));
        errors != "none") {
      canvas.write(name_end + kPartWidth + 2 * kRateWidth + 2, y, errors, Style::warning);
    }
    ++y;
  }
  if (rest != 0 && y < rows.end()) {
    const std::size_t unseen = usage.shares.size() - static_cast<std::size_t>(y - rows.top - 1);
    canvas.write(1, y, unseen == 0 ? "unattributed" : fmt::format("unattributed ({} more not shown)", unseen),
                 Style::faint, name_end - 1);
    draw_figures(y++, {explain::percent(*usage.part(rest))}, Style::faint);
  }
  if (y == rows.top + 1) canvas.write(1, y++, "No process has a QP.", Style::faint);
  return y - rows.top;
}

}  // namespace rdmascope::top
