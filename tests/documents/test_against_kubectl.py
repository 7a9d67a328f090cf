"""Real kubectl is the judge of what a text means. Each test asks it about many cases in one call."""

import itertools
import json
import os
import re
import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from planner.documents.parse import parse
from planner.documents.write import to_json, to_yaml
from planner.kube.quantity import canonical_quantity

HEADER = "apiVersion: example.com/v1\nkind: Sample\nmetadata: {name: a}\n"


@pytest.fixture(scope="module")
def kubectl(tools):
    def run(*arguments, text=""):
        command = [tools.kubectl, *arguments, "--kubeconfig", os.devnull, "-o", "json"]
        return json.loads(subprocess.run(command, input=text.encode(), capture_output=True, check=True).stdout)

    return run


def as_kubectl_reads(kubectl, text):
    return kubectl("label", "--local", "-f", "-", "absent-", text=text)["value"]


def typed(value):
    """Returns the value in a form in which True does not equal 1."""
    if isinstance(value, dict):
        return {key: typed(item) for key, item in value.items()}
    if isinstance(value, list):
        return [typed(item) for item in value]
    return (type(value) is bool, float(value) if type(value) is int and abs(value) >= 2**63 else value)


TRICKY = """
y Y yes Yes YES yEs n No on ON oN off true True tRue false null Null NULL nULL 1:30 190:20:30 2024-01-01
2024-01-01T00:00:00Z 0644 0o17 0O7 089 0x1F 0X1f 0x1p2 0b11 -0b11 0b-1 1_000 2.10 1e400 1e21 1.5e18 = .1e1_0 1000000.5
9223372036854775807 9223372036854775808 -9223372036854775809 99999999999999999999 3.14159265358979 0.00001
"""
WORDS = TRICKY.split()
SPELLINGS = [*WORDS, *("".join(parts) for size in (2, 3, 4) for parts in itertools.product("018._-+exb", repeat=size))]


def test_unquoted_values(kubectl):
    text = HEADER + "value:\n" + "".join(f"- {spelling}\n" for spelling in SPELLINGS)
    ours, theirs = parse(text, "f")[0].content["value"], as_kubectl_reads(kubectl, text)
    assert [case for case in zip(SPELLINGS, ours, theirs, strict=True) if typed(case[1]) != typed(case[2])] == []


def test_unquoted_keys(kubectl):
    """kubectl rounds a key that is a float to 32 bits and may give it an exponent. planner does neither."""
    keys = [key for key in SPELLINGS if key.lower() != "null" and key != "9223372036854775808"]
    text = HEADER + "value:\n" + "".join(f"- {key}: 1\n" for key in keys)
    ours, theirs = parse(text, "f")[0].content["value"], as_kubectl_reads(kubectl, text)
    for key, (our_key,), (their_key,) in zip(keys, ours, theirs, strict=True):
        if our_key != their_key:
            assert re.search("[.e]", key) or abs(int(key)) > 2**63, key
            assert float(our_key) > 1e38 or float(our_key) == pytest.approx(float(their_key), rel=1e-6), key


def test_structure(kubectl):
    text = f"""{HEADER}value:
- &base {{a: 1, b: &word text}}
- {{a: 2, <<: *base}}
- {{<<: *base, a: 2}}
- {{<<: [{{a: 3}}, *base], "<<": quoted, *word : key}}
- [unix:///csi.sock, {{image: repo:1.0, "json":1}}, 'a:b', "\\uFDD0"]
- [!!str 1, !!int "3", !!float 1, !!binary aGk=, ! 1, !!null "", !!bool yes, !!timestamp 2024-01-01, ~]
- >-
  folded
  text
- |
  no final newline"""
    assert typed(parse(text, "f")[0].content["value"]) == typed(as_kubectl_reads(kubectl, text))


AWKWARD = [*WORDS, *" \n\t\r-?:,[]{}#&*!|>'\"%@`\\~a1é😀\0\x85\xa0\u2028\ufeff", "---", "...", "<<", ".inf", "\n", "\n"]
TEXTS = st.lists(st.sampled_from(AWKWARD), max_size=5).map("".join) | st.text(max_size=8)
VALUES = st.recursive(
    TEXTS | st.none() | st.booleans() | st.integers(-(2**63), 2**63 - 1) | st.floats(-1e15, 1e15),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(TEXTS, inner, max_size=3),
    max_leaves=8,
)


def test_what_is_written_reads_back_the_same(kubectl):
    signs = " \n\t-:#'\"a"
    values = [*SPELLINGS, *("".join(parts) for size in range(5) for parts in itertools.product(signs, repeat=size))]
    values += [{text: text} for text in (*AWKWARD, "😀" * 300)]

    @settings(max_examples=300)
    @given(VALUES)
    def reads_back(value):
        values.append(value)
        for write in (to_yaml, to_json):
            assert typed(parse(write({"value": value}), "f")[0].content) == typed({"value": value})

    reads_back()
    text = HEADER + to_yaml({"value": values})
    assert typed(parse(text, "f")[0].content["value"]) == typed(values)
    assert typed(as_kubectl_reads(kubectl, text)) == typed(values)


def test_quantities_are_respelt_as_kubernetes_does(kubectl):
    numbers = "0 1 +1 -1 01 8 0.5 .5 1. 1.0 1.5 1.500 1.234 100 1000 1024 1536 0.0001 0.0000000001 123456789012"
    suffixes = "n u m k M G Ki Mi Gi Ti Ei e0 e2 e3 E6 e-3 e-10"
    texts = [number + suffix for number in numbers.split() for suffix in ("", *suffixes.split())]
    hard = ",".join(f"r{index}={text}" for index, text in enumerate(texts))
    theirs = kubectl("create", "quota", "a", "--dry-run=client", f"--hard={hard}")["spec"]["hard"]
    assert {text: canonical_quantity(text) for text in texts} == {text: theirs[f"r{n}"] for n, text in enumerate(texts)}
