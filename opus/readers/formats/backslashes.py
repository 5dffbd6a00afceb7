"""CSV as Spark writes it, with a backslash before each quote or backslash inside quotes."""

import re
from collections.abc import Iterator

_STANDARD = r'(?>(?:[^"]++|"")*)'
_ESCAPED = r'(?>(?:[^"\\]++|\\[\s\S]|"")*)'


def with_doubled_quotes(blocks: Iterator[str], separator: str, notes: list[str]) -> Iterator[str]:
    r"""The blocks as standard CSV.

    "C:\data\" is standard and "10\" screen" is not: the first block in which one reading leaves fewer
    quotes outside whole values decides for the file.
    """
    ends = re.escape(separator) + "\n"
    opening = rf'(?<![^{ends}]) *+"'
    escaped, kept_pairs, inside = None, False, False
    for block in blocks:
        if escaped is None and "\\" in block:
            standard, other = (
                re.sub(rf'{opening}{value}"(?= *+[{ends}])', "", block).count('"') if '\\"' in block else 0
                for value in (_STANDARD, _ESCAPED)
            )
            escaped = None if standard == other else other < standard
            if escaped and kept_pairs:
                raise ValueError(
                    'far into the file \\" stands for a quote, but each \\\\ above was read as two '
                    'backslashes; save the file with doubled quotes (""), or as Parquet'
                )
            notes += ['read \\" inside quotes as a quote, and \\\\ as a backslash'] if escaped else []
            kept_pairs |= "\\\\" in block and "\\\\" in " ".join(re.findall(f'{opening}{_STANDARD}"', block))
        if escaped:
            text = re.sub(rf'{opening}{_ESCAPED}"?', _unescaped, '"' * inside + block)
            block, inside = text[inside:], text.count('"') % 2 == 1
        yield block


def _unescaped(value: re.Match[str]) -> str:
    return "\\".join(part.replace('\\"', '""') for part in value[0].split("\\\\"))
