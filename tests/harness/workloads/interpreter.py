"""Work for CPython: calls, exceptions, generators, text, numbers and the compiler, ROUNDS times."""

import ast
import difflib
import fractions
import inspect
import json
import random
import re
import sys
import zlib
from collections.abc import Iterator


def queens(size: int, placed: tuple[int, ...] = ()) -> Iterator[tuple[int, ...]]:
    if len(placed) == size:
        yield placed
    for column in range(size):
        above = enumerate(reversed(placed), start=1)
        if all(abs(column - other) not in (0, rows) for rows, other in above):
            yield from queens(size, (*placed, column))


def parse_or_zero(word: str) -> int:
    try:
        return int(word)
    except ValueError:
        return 0


def one_round(source: str, generator: random.Random) -> list[object]:
    words = re.findall(r"\w+", source)
    shuffled = generator.sample(words, 500)
    table = {word: [len(word), generator.random()] for word in words}
    return [
        list(queens(7)),
        sum(map(parse_or_zero, words)),
        sorted(json.loads(json.dumps(table)).items(), key=lambda item: item[1]),
        difflib.SequenceMatcher(None, words[:500], shuffled).ratio(),
        sum(fractions.Fraction(1, n) for n in range(1, 300)),
        ast.unparse(ast.parse(source)),
    ]


def main() -> None:
    source, generator = inspect.getsource(fractions), random.Random(1)
    for _ in range(int(sys.argv[1])):
        print(zlib.crc32(repr(one_round(source, generator)).encode()))


if __name__ == "__main__":
    main()
