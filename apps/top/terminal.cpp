// The only file that includes curses, whose macros take many common words.
#include "apps/top/terminal.h"

#include <langinfo.h>
#include <termios.h>
#include <unistd.h>

#include <clocale>
#include <csignal>
#include <cstdlib>

#include "engine/base/error.h"
#include "engine/base/text.h"

#define NCURSES_NOMACROS
#include <curses.h>
// Declared here since term.h defines `columns`, `lines` and hundreds more.
extern "C" int setupterm(const char* name, int fd, int* error);
extern "C" struct term* set_curterm(struct term* terminal);
extern "C" int del_curterm(struct term* terminal);

namespace rdmascope::top {
namespace {

constexpr int kControlL = 12;
constexpr int kEscape = 27;

constexpr std::pair<int, Key> kBindings[] = {
    {KEY_UP, Key::up},
    {'k', Key::up},
    {KEY_DOWN, Key::down},
    {'j', Key::down},
    {KEY_PPAGE, Key::page_up},
    {KEY_NPAGE, Key::page_down},
    {KEY_HOME, Key::first},
    {'g', Key::first},
    {KEY_END, Key::last},
    {'G', Key::last},
    {KEY_RIGHT, Key::sort_next},
    {'s', Key::sort_next},
    {KEY_LEFT, Key::sort_previous},
    {'S', Key::sort_previous},
    {'r', Key::reverse},
    {'\n', Key::focus},
    {KEY_ENTER, Key::focus},
    {kEscape, Key::back},
    {' ', Key::pause},
    {'p', Key::pause},
    {'+', Key::zoom_in},
    {'=', Key::zoom_in},
    {'-', Key::zoom_out},
    {'?', Key::help},
    {'h', Key::help},
    {'q', Key::quit},
    {'Q', Key::quit},
    {KEY_RESIZE, Key::redraw},
    {kControlL, Key::redraw},
};

struct Look {
  short colour;  ///< -1 for the terminal's own.
  attr_t with_colour;
  attr_t without;
};

/// By Style.
constexpr Look kLooks[] = {
    {-1, A_NORMAL, A_NORMAL},
    {-1, A_DIM, A_DIM},
    {-1, A_BOLD, A_BOLD},
    {-1, A_REVERSE, A_REVERSE},
    {COLOR_CYAN, A_NORMAL, A_NORMAL},
    {COLOR_GREEN, A_NORMAL, A_NORMAL},
    {COLOR_YELLOW, A_NORMAL, A_BOLD},
    {COLOR_RED, A_NORMAL, A_BOLD},
    {COLOR_YELLOW, A_REVERSE, A_REVERSE},
};

/// Those that end the process without unwinding. The stop signals are the session's, and SIGBUS is the mappings'.
constexpr std::array kFatalSignals{SIGQUIT, SIGABRT, SIGSEGV, SIGILL, SIGFPE, SIGUSR1, SIGUSR2, SIGALRM};

/// All that a signal handler needs to put the terminal back, since curses may not be called from one.
struct Rescue {
  termios modes{};
  std::array<char, 256> sequence{};
  std::size_t length = 0;
} rescue;

void restore_and_die(int signal) {
  ::tcsetattr(STDOUT_FILENO, TCSANOW, &rescue.modes);
  [[maybe_unused]] const auto written = ::write(STDOUT_FILENO, rescue.sequence.data(), rescue.length);
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

void prepare_rescue() {
  std::string sequence;
  for (const char* capability : {"sgr0", "rmkx", "cnorm", "rmcup"}) {
    const char* text = ::tigetstr(capability);
    const std::string_view whole = text != nullptr ? text : "";
    sequence += whole.substr(0, whole.find("$<"));  // Padding is for curses to act on.
  }
  rescue.length = sequence.copy(rescue.sequence.data(), rescue.sequence.size());
}

std::string_view environment(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

void adopt_locale() {
  if (std::setlocale(LC_CTYPE, "") != nullptr) return;
  // ssh brings the name of a locale that the server often lacks.
  for (const char* variable : {"LC_ALL", "LC_CTYPE", "LANG"}) {
    const std::string name = lower_case(environment(variable));
    if (name.ends_with("utf-8") || name.ends_with("utf8")) std::setlocale(LC_CTYPE, "C.UTF-8");
    if (!name.empty()) return;
  }
}

}  // namespace

struct Terminal::State {
  SCREEN* screen = nullptr;
  bool unicode = std::string_view(::nl_langinfo(CODESET)) == "UTF-8";
  bool colour = false;
  bool keyboard = ::isatty(STDIN_FILENO) != 0;
  std::array<struct sigaction, kFatalSignals.size()> earlier{};
};

bool Terminal::available() {
  adopt_locale();
  int error = 0;
  if (::isatty(STDOUT_FILENO) == 0 || ::setupterm(nullptr, STDOUT_FILENO, &error) != OK) return false;
  const bool moves_cursor = ::tigetstr("cup") != nullptr;
  ::del_curterm(::set_curterm(nullptr));  // newterm() loads its own.
  return moves_cursor;
}

Terminal::Terminal() : state_(std::make_unique<State>()) {
  ::tcgetattr(STDOUT_FILENO, &rescue.modes);
  state_->screen = ::newterm(nullptr, stdout, stdin);
  if (state_->screen == nullptr) throw Error("cannot draw on this terminal; set TERM, or give --plain");
  prepare_rescue();
  for (std::size_t i = 0; i < kFatalSignals.size(); ++i) {
    ::sigaction(kFatalSignals[i], nullptr, &state_->earlier[i]);
    if (state_->earlier[i].sa_handler == SIG_DFL) std::signal(kFatalSignals[i], restore_and_die);
  }
  ::cbreak();
  ::noecho();
  ::curs_set(0);
  ::keypad(stdscr, true);
  ::nodelay(stdscr, true);
  ::set_escdelay(25);
  state_->colour = environment("NO_COLOR").empty() && ::has_colors() && ::start_color() == OK;
  if (!state_->colour) return;
  const bool own_background = ::use_default_colors() == OK;
  for (std::size_t style = 0; style < std::size(kLooks); ++style) {
    if (kLooks[style].colour >= 0) ::init_pair(style, kLooks[style].colour, own_background ? -1 : COLOR_BLACK);
  }
}

Terminal::~Terminal() {
  ::endwin();
  for (std::size_t i = 0; i < kFatalSignals.size(); ++i) ::sigaction(kFatalSignals[i], &state_->earlier[i], nullptr);
  ::delscreen(state_->screen);
}

std::optional<Key> Terminal::next_key() {
  // Only so many, in case standard input is an endless pipe.
  for (int tries = 0, code = 0; tries < 16 && (code = ::wgetch(stdscr)) != ERR; ++tries) {
    if (!state_->keyboard && code != KEY_RESIZE) continue;
    if (code == kControlL) ::clearok(curscr, true);
    for (const auto& [bound, key] : kBindings) {
      if (bound == code) return key;
    }
  }
  return std::nullopt;
}

Canvas Terminal::blank_canvas() const { return {COLS, LINES, state_->unicode}; }

void Terminal::show(const Canvas& canvas) const {
  ::werase(stdscr);
  for (int y = 0; y < canvas.height(); ++y) {
    for (int x = 0; x < canvas.width(); ++x) {
      const auto [glyph, style] = canvas.at(x, y);
      if (glyph == 0 || (glyph == L' ' && style == Style::plain)) continue;
      const Look& look = kLooks[static_cast<std::size_t>(style)];
      const bool coloured = state_->colour && look.colour >= 0;
      ::wattr_set(stdscr, coloured ? look.with_colour : look.without, coloured ? static_cast<short>(style) : 0,
                  nullptr);
      ::mvwaddnwstr(stdscr, y, x, &glyph, 1);
    }
  }
  ::wrefresh(stdscr);
}

}  // namespace rdmascope::top
