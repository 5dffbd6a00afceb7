"""The library's errors and warnings, said in terms of flags and on one line."""

import re

USER_ERRORS = (ValueError, TypeError, OSError, ImportError, MemoryError)

_ARGUMENTS = (
    "max_length|top_k|max_overlap|min_support|max_bins|time_limit|max_states|memory_limit|n_jobs|random_state"
    "|length_penalty|max_rules|max_conditions|class_weight|n_descents|max_leaves|sample_weight"
)
# These are also ordinary words, so they count only where they are evidently arguments.
_WORDS = (
    "target|objective|conditions|keep|strategy|pruning|require|exclude|directions|ties|permutations|beta|m|a"
)
_MENTION = re.compile(
    r"""(?<!\w)(?P<quoted>'[^']*'|"[^"]*")"""
    rf"|(?<![^\s(])(?P<name>{_ARGUMENTS}|(?:{_WORDS}|categorical)(?==| must ))(?![\w/]|\.\w)"
    r"""(?:=(?P<value>'[^']*'|"[^"]*"|[\w.]*\w))?"""
)
_RENAMED = {"sample_weight": "--weights"}


def in_command_terms(problem: object) -> str:
    if isinstance(problem, OSError) and problem.filename is not None:
        return f"{problem.filename}: {problem.strerror}"
    text = str(problem) or ("out of memory" if isinstance(problem, MemoryError) else repr(problem))
    return _MENTION.sub(_as_flag, " ".join(text.splitlines())).replace(", or None,", ", or none,")


def _as_flag(match: re.Match[str]) -> str:
    if match["quoted"]:
        return match[0]
    flag = _RENAMED.get(match["name"], "--" + match["name"].replace("_", "-"))
    if match["value"] in (None, "True"):
        return flag
    value = "none" if match["value"] == "None" else match["value"].strip("'\"")
    return f"{flag} {value}"
