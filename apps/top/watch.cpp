#include "apps/top/watch.h"

#include "apps/cli/output.h"
#include "apps/cli/session.h"
#include "apps/top/log_tail.h"
#include "apps/top/monitor.h"
#include "apps/top/plain.h"
#include "apps/top/screen.h"
#include "apps/top/terminal.h"

namespace rdmascope::top {
namespace {

constexpr std::size_t kDrawsInInterval = 4;

/// Ticks a monitor at a steady pace.
class Ticker {
 public:
  Ticker(cli::Session& session, Monitor& monitor, Nanos period)
      : session_(session), monitor_(monitor), period_(period), due_(monotonic_now() + period) {}

  bool tick_if_due() {
    const Nanos now = monotonic_now();
    if (now < due_) return false;
    due_ = (now - due_ < period_ ? due_ : now) + period_;
    tick();
    return true;
  }

  void tick() { monitor_.tick(unix_now(), session_.feed().streams(), session_.feed().engine_running()); }

 private:
  cli::Session& session_;
  Monitor& monitor_;
  Nanos period_;
  Nanos due_;
};

void watch_on_screen(const cli::Arguments& arguments, const Options& options) {
  const LogTail log;
  Monitor monitor(options.interval_ns, kDrawsInInterval, options.parameters);
  cli::Session session(arguments, cli::Session::Purpose::watch);
  session.outlive_engine();
  Ticker ticker(session, monitor, options.interval_ns / kDrawsInInterval);
  Terminal terminal;
  View view{.sort = options.sort};
  std::optional<Board> frozen;
  for (bool first = true; session.pump(monitor); first = false) {
    if (first) ticker.tick();
    bool changed = ticker.tick_if_due() || first;
    while (const std::optional<Key> key = terminal.next_key()) {
      if (key == Key::quit) return;
      view.press(*key, frozen ? *frozen : monitor.board());
      if (view.paused != frozen.has_value()) frozen = view.paused ? std::optional(monitor.board()) : std::nullopt;
      changed = true;
    }
    if (!changed) continue;
    Canvas canvas = terminal.blank_canvas();
    draw_screen(canvas, frozen ? *frozen : monitor.board(), view, log.latest());
    terminal.show(canvas);
  }
}

void watch_in_lines(const cli::Arguments& arguments, const Options& options) {
  Monitor monitor(options.interval_ns, 1, options.parameters);
  cli::Session session(arguments, cli::Session::Purpose::watch);
  Ticker ticker(session, monitor, options.interval_ns);
  const Board& board = monitor.board();
  if (!cli::print(plain_heading())) return;
  while (session.pump(monitor)) {
    if (ticker.tick_if_due() && !cli::print(plain_ports(board, options.sort) + plain_news(monitor.news()))) return;
  }
  // The rest of an interval, unless it is too short for a rate and there is no ending to tell.
  const Nanos printed_until = board.now_ns;
  monitor.finish();
  ticker.tick();
  const bool worth_a_line = board.now_ns - printed_until >= options.interval_ns / 10 || !board.engine_running;
  cli::print((worth_a_line ? plain_ports(board, options.sort) : "") + plain_news(monitor.news()));
}

}  // namespace

void watch(const cli::Arguments& arguments, const Options& options) {
  if (!options.plain && Terminal::available()) {
    watch_on_screen(arguments, options);
  } else {
    watch_in_lines(arguments, options);
  }
}

}  // namespace rdmascope::top
