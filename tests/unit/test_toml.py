"""The reader of plain TOML never differs from tomli, and positions are found."""

import os
import random

import pytest
import tomli

from tenv.formats import plain_toml, text

KEYS = ["a", "b", "c-1", "7", '"a"', "'b'", '"a.b"', '"x = y"', '"#"', '""', '"é"', "true"]
STRINGS = ['"1.9.8"', "'x'", '""', '"a # b"', '"it\'s"', "'\"'", '"a, b"', '"]"', '"\té"']
OTHER_VALUES = ["0", "12", "true", "false", "01", "-1", "1_0", "1.5", "True", "1e3", "2020-01-01"]
NOISE = [*"\"'#=.,[]{}\\ \t\n\r\0\x7f\xa0\ufeff\u2028a1", '"""', "'''", "[[", "\\u0061"]


def value(rng):
    strings = rng.choices(STRINGS, k=rng.randrange(4))
    members = ", ".join(f"{rng.choice(KEYS)} = {each}" for each in strings)
    kinds = [rng.choice(STRINGS), rng.choice(OTHER_VALUES), f"[{', '.join(strings)}]"]
    return rng.choice([*kinds, f"{{ {members} }}"])


def line(rng):
    header = f"[{'.'.join(rng.choices(KEYS[:6], k=rng.randint(1, 3)))}]"
    pair = rng.choice(KEYS) + rng.choice([" = ", "=", "\t= "]) + value(rng)
    comment = rng.choice(["", "", ' # a = "b"', "#'"])
    return rng.choice(["", "", " "]) + rng.choice([header, pair, pair, pair, ""]) + comment


def document(rng):
    made = "\n".join(line(rng) for _ in range(rng.randint(1, 6)))
    for _ in range(rng.choice([0, 1, 1, 2])):
        at = rng.randint(0, len(made))
        made = made[:at] + rng.choice([*NOISE, "", ""]) + made[at + rng.randrange(2) :]
    return made


def test_what_is_read_as_plain_is_what_tomli_reads():
    rng = random.Random(1)
    count = 20_000 * int(os.environ.get("TENV_TEST_ROUNDS", "1"))
    plain = 0
    for made in (document(rng) for _ in range(count)):
        found = plain_toml.read(made)
        if found is not None:
            plain += 1
            assert repr(found) == repr(tomli.loads(made)), made  # repr tells True from 1
    assert count / 5 < plain < count * 4 / 5


def test_tenv_s_own_files_are_plain():
    made = """# why
format = 1
ci_only = ["apply", 'state rm']  # both

[roots]
"live/a b" = { terragrunt = "1.0.6", tofu = "1.9.1" }

[sha256.tofu."1.9.1"]
"tofu_1.9.1_linux_amd64.zip" = "00ff"
"""
    assert plain_toml.read(made) == tomli.loads(made)


def test_toml_1_1_is_read():
    made = 'a = {\n  b = "\\e",\n}\n'
    assert text.parse_toml(made, "/x") == {"a": {"b": "\x1b"}}


@pytest.mark.parametrize(
    ("phrases", "expected"),
    [(["a"], 2), (["tools", "a"], 5), (["x:y/z", "1.9"], 6), (["tools", "none"], 4), (["!"], 1)],
)
def test_line_of(phrases, expected):
    made = '# a\na = 1\nab = 2\n[tools]\na = "1.9"\n"x:y/z" = "1.9"\n'
    assert text.line_of(made, *phrases) == expected


def test_line_of_looks_only_at_lines_that_can_match(monkeypatch):
    looks, find = [], text._find_word
    monkeypatch.setattr(text, "_find_word", lambda *each: looks.append(each) or find(*each))
    keys = [f"same.key{number}" for number in range(8000)]
    made = "".join(f'"{key}" = 1\n' for key in keys)
    assert [text.line_of(made, key) for key in keys] == list(range(1, 8001))
    assert len(looks) == 8000
