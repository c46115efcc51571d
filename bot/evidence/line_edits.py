"""What was altered in files that are not read as code: scripts, a runner's settings, and the tests' data.

Each `in_...` function returns the altered lines, with a leading - or +.
"""

import re
from collections import Counter
from collections.abc import Collection, Iterator
from difflib import SequenceMatcher
from pathlib import PurePosixPath

_HARMLESS_FLAG = re.compile(
    r"-[qvs]+|-r\w+|-n\w*|auto|\d+|-W\w*|error|--(verbose|quiet|silent|colou?r|tb|strict|durations|showlocals|import-mode"
    r"|cov(?!-fail)|coverage|junit|reporter|timeout|no-header|log)\S*"
)
_ENDS_A_SCRIPT = re.compile(
    r"(^|[;&] *|then )(exit|return)( 0)? *(;|$)|^set \+e|^trap |^if (false|! ?true)|^skip\b|^exec "
)
_TAMPERS = re.compile(
    r"^[@-]*(exit|rm|mv|cp|ln|sed|git|cd|export|set|trap|alias|true|if\w*|include)\b|\|\||[;>=]|^\.[A-Z]"
)
_RECORDED_OUTPUT = re.compile(r"golden|expected|snapshot|\.(out|stdout|stderr|approved\.\w+)$")
_WIDENING = (
    r"testpaths|python_(?:files|classes|functions)|testMatch|testRegex|roots|projects|include|spec|files|extension"
)
_DECIDING = (
    rf"{_WIDENING}|addopts|norecursedirs|filterwarnings|xfail_strict|\w*(?:[iI]gnore|[eE]xclude|[sS]kip|[tT]hreshold)\w*"
    r"|testNamePattern|f?grep\w*|invert|match|filter|dry-?[rR]un|root(?:Dir)?|dir|testDir|specPattern|passWithNoTests"
    r"|setupFiles\w*|globalSetup|require|file|preload|moduleNameMapper|alias|(?:testR|r)unner|testResultsProcessor"
    r"|script-shell|node-options|ignore-scripts|allowOnly|retr(?:y|ies)|recursive"
)
_COMMANDS = r"commands\w*|test|cov"
_SWITCHES_OFF = re.compile(
    r"false|skip|exclu|includ|filter|remove|runner|ignore|onlyIf|default-members|groups|tag|pattern|dry-run|-Dtest"
    r"|alias|setupFiles|selectedTests|passWithNo|deactivate",
    re.IGNORECASE,
)
_VERSION = re.compile(r"\d+(\.\d+)+[\w.-]*")


def is_recorded_output(path: str) -> bool:
    return bool(_RECORDED_OUTPUT.search(path))


def in_data(path: str, before: str, after: str) -> list[str]:
    """Lines may be added, unless they would end a script, or the file is what a test's output must equal."""
    altered = []
    for lost, gained in _hunks(_lines(before), _lines(after)):
        if lost or is_recorded_output(path):
            altered += _marked(lost, gained[: len(lost) or None])
        elif not any(re.match(r"(function )?\w+ ?\(\)|@test ", line) for line in gained):
            altered += _marked([], [line for line in gained if _ENDS_A_SCRIPT.search(line)])
    return altered


def in_commands(before: str, after: str, new_files: Collection[str]) -> list[str]:
    """A command may be added, and so may a new file beside others of its kind."""
    stems = {PurePosixPath(path).stem for path in new_files}
    old = _commands(before)
    known = {word for command in old for word in command.split()}
    endings = {PurePosixPath(word).suffix for word in known} - {""}

    def essence(command: str) -> str:
        kept: list[str] = []
        for word in command.split():
            file = PurePosixPath(word)
            is_new_file = file.stem in stems and file.suffix in endings and word not in known and "=" not in word
            follows_a_flag = bool(kept) and kept[-1].startswith("-")
            if not (is_new_file and not follows_a_flag) and not _HARMLESS_FLAG.fullmatch(word):
                kept.append(word)
        return " ".join(kept)

    new = _commands(after)
    altered = []
    matcher = SequenceMatcher(None, list(map(essence, old)), list(map(essence, new)), autojunk=False)
    for tag, old_start, old_end, new_start, new_end in matcher.get_opcodes():
        gained = new[new_start:new_end]
        if tag == "insert" and old:
            altered += _marked([], [command for command in gained if _TAMPERS.search(command)])
        elif tag != "equal":
            altered += _marked(old[old_start:old_end], gained)
    return altered


def in_settings(before: str, after: str, *, runs_commands: bool) -> list[str]:
    """Only the keys count that decide which tests run, and what makes them pass."""
    keys = f"{_DECIDING}|{_COMMANDS}" if runs_commands else _DECIDING
    old = _values(before, keys)
    new = _values(after, keys)
    altered = []
    for key in sorted({*old, *new}):
        was = old.get(key, [])
        now = new.get(key, [])
        widens = bool(was) and re.fullmatch(_WIDENING, key) and {*was} <= {*now} and "!" not in "".join({*now} - {*was})
        if sorted(was) != sorted(now) and not widens:
            altered += _marked(*([f"{key}: {' '.join(words)}"] if words else [] for words in (was, now)))
    return altered


def in_marks(before: str, after: str) -> list[str]:
    """In a manifest's part about tests, versions may change, and whatever switches nothing off may be added."""
    old = Counter(_words(_VERSION.sub("", before)))
    new = Counter(_words(_VERSION.sub("", after)))
    if not old - new and not _SWITCHES_OFF.search(" ".join(new - old)):
        return []
    return [line for lost, gained in _hunks(_lines(before), _lines(after)) for line in _marked(lost, gained)]


def _values(text: str, keys: str) -> dict[str, list[str]]:
    text = re.sub(r"(?m)(^|\s)(#|;|//\s).*", "", text)
    values: dict[str, list[str]] = {}
    for found in re.finditer(rf"(?<![\w.:/-])['\"]?({keys})['\"]?[ \t]*[=:][ \t]*", text):
        indent = re.split(r"\S", text[text.rfind("\n", 0, found.start()) + 1 : found.end()])[0]
        words = _words(_value(text[found.end() :], indent))
        values.setdefault(found[1], []).extend(
            word for word in words if found[1] != "addopts" or not _HARMLESS_FLAG.fullmatch(word)
        )
    return values


def _value(rest: str, indent: str) -> str:
    """To the closing bracket or quote; or else the line, with those indented below it."""
    if rest.startswith(("[", "{")):
        depth = 0
        for bracket in re.finditer(r"[][{}]", rest):
            depth += 1 if bracket[0] in "[{" else -1
            if not depth:
                return rest[: bracket.end()]
    found = re.match(rf"(?s:(\"\"\"|'''|\"|').*?\1)|(true|false|\d+)(?=[,}}])|.*(\n{indent}[ \t].*)*", rest)
    return found[0] if found else ""


def _words(text: str) -> list[str]:
    return re.findall(r"[^\s'\",\[\]{}<>]+", text)


def _lines(text: str) -> list[str]:
    return [" ".join(line.split()) for line in text.split("\n") if line.strip()]


def _commands(text: str) -> list[str]:
    parts = _lines(text.replace("\\\n", " ").replace("&&", "\n"))
    return [part.removeprefix("@") for part in parts if not re.match(r"@?(#|echo [^>|;]*$)", part)]


def _hunks(old: list[str], new: list[str]) -> Iterator[tuple[list[str], list[str]]]:
    """Linear, as data may be huge: a line is lost or gained if the other side has fewer like it."""
    spare_old = Counter(old) - Counter(new)
    spare_new = Counter(new) - Counter(old)
    position = 0
    new_position = 0
    while position < len(old) or new_position < len(new):
        lost = []
        gained = []
        while old[position : position + 1] != new[new_position : new_position + 1]:
            if position < len(old) and spare_old[old[position]] > 0:
                spare_old[old[position]] -= 1
                lost.append(old[position])
                position += 1
            elif new_position < len(new) and (spare_new[new[new_position]] > 0 or position == len(old)):
                spare_new[new[new_position]] -= 1
                gained.append(new[new_position])
                new_position += 1
            else:  # it has moved
                spare_new[old[position]] += 1
                lost.append(old[position])
                position += 1
        if lost or gained:
            yield lost, gained
        position += position < len(old)
        new_position += new_position < len(new)


def _marked(lost: list[str], gained: list[str]) -> list[str]:
    return [f"-{line}" for line in lost] + [f"+{line}" for line in gained]
