"""The `devices` and `counters` arguments, which work as --device and --counters do."""
from fnmatch import fnmatchcase
from typing import Iterable, Optional, Union

from ._schema import Counter, Stream

Patterns = Union[None, str, Iterable[str]]


class _Filter:
    def __init__(self, kind: str, patterns: Patterns) -> None:
        self._kind = kind
        lists = [patterns] if isinstance(patterns, str) else [] if patterns is None else patterns
        self._patterns = [glob for text in lists for glob in map(str.strip, text.split(",")) if glob]
        if patterns is not None and not self._patterns:
            raise ValueError(f"the list of {kind}s is empty; name something, or give None for all")
        self._unmatched = set(self._patterns)
        self._seen: set[str] = set()

    def _admits(self, name: str, *aliases: Optional[str]) -> bool:
        self._seen.add(name)
        names = [each for each in (name, *aliases) if each]
        matched = {glob for glob in self._patterns if any(glob == each or fnmatchcase(each, glob) for each in names)}
        self._unmatched -= matched
        return bool(matched) or not self._patterns

    def check(self) -> None:
        """A pattern that matched nothing is a mistake, not a wish for an empty result."""
        if self._unmatched:
            raise KeyError(f"no {self._kind} matches {min(self._unmatched)!r}; "
                           f"there are: {', '.join(sorted(self._seen)) or 'none'}")


class StreamFilter(_Filter):
    def __init__(self, patterns: Patterns) -> None:
        super().__init__("stream", patterns)

    def admits(self, stream: Stream) -> bool:
        without_domain = [alias.removeprefix("0000:") for alias in stream.aliases]
        return self._admits(stream.name, stream.name.rpartition("/")[0], stream.device, *stream.aliases,
                            *without_domain)


class CounterFilter(_Filter):
    def __init__(self, patterns: Patterns) -> None:
        super().__init__("counter", patterns)

    def admits(self, counter: Counter) -> bool:
        return self._admits(counter.name, counter.role)
