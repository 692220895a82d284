"""The HCL scanner against python-hcl2, and against damage."""

import random

import hcl2
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tenv.hcl import scanner
from tenv.hcl.expressions import Scope
from tenv.hcl.scanner import UnknownValueError

DECOY = 'terraform { required_version = "0.0.1" }'
names = st.sampled_from(["a", "b_1", "source", "terraform", "required_version", "x-y"])
comments = st.sampled_from(["", f"# {DECOY}\n", '// " {\n', f"/* {DECOY}\n <<E */\n"])
texts = st.sampled_from(
    ["", "}", "{", "#", "//", "/*", '\\"', "\\\\", "<<E", "$${x}", "é", "100%", "a$b"]
)
expressions = st.recursive(
    st.sampled_from(["1", "true", "var.a", "var.a < 2", "4 / 2"]) | texts.map('"{}"'.format),
    lambda inner: st.one_of(
        st.tuples(texts, inner).map(lambda pair: f'"{pair[0]} ${{f({pair[1]})}}"'),
        st.lists(inner, max_size=3).map(lambda items: "[\n" + ",\n".join(items) + "\n]"),
        inner.map("{{\n  terraform = {}\n}}".format),
        inner.map("(\n{}\n)".format),
    ),
    max_leaves=5,
)
heredocs = st.sampled_from([f"<<EOT\n{DECOY}\nEOT", '<<-E\n  } " /*\n  xE\n  E'])
attributes = st.dictionaries(names, expressions | heredocs, max_size=3).map(
    lambda pairs: "".join(f"  {name} = {value}\n" for name, value in pairs.items())
)
versions = st.integers(1, 99).map('  required_version = "1.{}"\n'.format)
blocks = st.one_of(
    st.tuples(comments, attributes).map(lambda p: f'resource "t" "n" {{\n{p[0]}{p[1]}}}\n'),
    st.tuples(attributes, comments, versions).map(
        lambda p: f'terraform {{\n  backend "x" {{\n{p[0]}  }}\n{p[1]}{p[2]}}}\n'
    ),
    st.integers(1, 99).map('module "m{0}" {{\n  source = "./{0}"\n}}\n'.format),
    comments,
)
files = st.lists(blocks, max_size=6).map("".join)


def ours(data):
    body = scanner.parse("x.tf", data)
    found = [a for block in body.blocks("terraform") for a in block.attributes("required_version")]
    sources = [(b.label, b.attribute("source")) for b in body.blocks("module", labelled=True)]
    return found, sources


@settings(max_examples=300)
@given(files, st.sampled_from(["\n", "\r\n"]))
def test_it_agrees_with_python_hcl2(text, line_end):
    theirs = hcl2.loads(text)
    found, sources = ours(text.replace("\n", line_end).encode())
    assert [each.literal() for each in found] == [
        block["required_version"].strip('"') for block in theirs.get("terraform", [])
    ]
    assert [(label, source.literal()) for label, source in sources] == [
        (label.strip('"'), body["source"].strip('"'))
        for block in theirs.get("module", [])
        for label, body in block.items()
    ]
    for each in found:
        assert each.literal() in text.split("\n")[each.origin.line - 1]


@settings(max_examples=300)
@given(files, st.integers())
def test_it_survives_any_damage(text, seed):
    chance, data = random.Random(seed), bytearray(text.encode())
    for _ in range(10):
        at = chance.randint(0, len(data))
        data[at : at + chance.randint(0, 3)] = chance.choice(
            [b"", b'"', b"${", b"{", b"}", b"<<E\n", b"/*", b"\\", b"=", b"\xff"]
        )
        for attribute in ours(bytes(data))[0]:
            assert 1 <= attribute.origin.line <= data.count(b"\n") + 1
            try:
                assert isinstance(Scope().text(attribute), str | None)
            except UnknownValueError as unknown:
                assert str(unknown)


@pytest.mark.parametrize(
    "piece", ["{", '"${', "[(", "<<A\nAA", "<<", "/*", '"', "a ", "a=", "=", "#", "a{}\n"]
)
def test_depth_and_repetition_cost_no_recursion_and_no_square(piece):
    """At this size, quadratic work would outlast the test run's timeout."""
    data = ('terraform { required_version = "1" }\n' + piece * 400_000).encode()
    assert [each.literal() for each in ours(data)[0]] == ["1"]
