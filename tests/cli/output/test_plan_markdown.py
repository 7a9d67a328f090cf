"""Judged by what a CommonMark parser makes of it."""

import re
from dataclasses import replace

from hypothesis import example, given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from planner.cli.output.plan_markdown import to_markdown
from planner.findings import Blocker, Notice
from planner.plan.steps import Phase
from planner.reasons import Reason
from tests.cli.output.plans import config_map, plan_between, workload

GITHUB_LIMIT = 65_536
OUR_TAGS = {"b", "br", "code", "details", "h2", "h3", "li", "p", "pre", "strong", "summary", "ul"}
PIECES = [
    "`",
    "```",
    "\n",
    " ",
    "</details>",
    "<img src=x>",
    "@team",
    "[a](b)",
    "![a](b)",
    "#12",
    "\\",
    '"]',
    "`helm x`",
]


def outside_code(markdown):
    return re.sub(r"<code[^>]*>.*?</code>", "", MarkdownIt().render(markdown), flags=re.DOTALL)


def test_the_verdict_comes_before_any_diff():
    selector = {"selector": {"matchLabels": {"app": "other"}}}
    plan = plan_between([workload(), config_map()], [workload(image="registry.example/team/app:2.0", spec=selector)])

    verdict, _, changes = to_markdown([(None, plan)], with_phases=False).partition("### Changes")

    assert verdict.startswith("## `app`: 1 to replace, 1 to delete; 1 blocker\n")
    assert "**Deleted**\n\n- `ConfigMap apps/settings`" in verdict
    assert "To go on: `--accept replace:Deployment/app`" in verdict
    assert "`registry.example/team/app`: `1.0` → `2.0`" in verdict
    assert "1 pod restarts, at most 1 at a time" in verdict
    assert changes.count("<details>") == 2


@settings(max_examples=60)
@given(st.lists(st.sampled_from(PIECES), min_size=1, max_size=6).map("".join))
@example("x\n```\n</details>@team <img src=x>")
def test_users_text_stays_text(text):
    plan = plan_between([workload(), config_map(key="a\nb")], [workload(image=text), config_map(key=f"a\n{text}")])
    changes = tuple(replace(change, address=change.address._replace(name=text)) for change in plan.changes)
    phases = tuple(Phase(text, phase.steps) for phase in plan.phases)
    warning, blocker = Notice(Reason.INPUT, text), Blocker(Reason.BUNDLE_RULE, text, text)
    plan = replace(plan, changes=changes, phases=phases, warnings=(warning,), blockers=(blocker,))

    markdown = to_markdown([(None, plan)], with_phases=True)

    html = outside_code(markdown)
    assert set(re.findall(r"</?(\w+)", html)) <= OUR_TAGS
    assert html.count("<details>") == html.count("</details>") == 3
    assert not re.search("@team|#12", html)
    [picture] = [token.content for token in MarkdownIt().parse(markdown) if token.info == "mermaid"]
    assert all(re.fullmatch(r'  p\d\["([\w ,.-]|#\d+;|<br>)+"\]', line) for line in picture.splitlines()[1:-1])


def test_a_long_report_is_cut_between_objects_and_says_so():
    before = [config_map(f"old-{number}") for number in range(5)]
    after = [config_map(f"new-{number}", text="\N{ROCKET} line\n" * 30) for number in range(400)]
    plan = plan_between(before, after)
    warnings = tuple(Notice(Reason.INPUT, f"@{n} " * 900) for n in range(50))
    plan = replace(plan, warnings=warnings, phases=plan.phases * 40)

    for plans in ([(None, plan)], [(None, plan), ("remote", plan)]):
        markdown = to_markdown(plans, with_phases=True)

        assert len(markdown.encode()) < GITHUB_LIMIT
        assert markdown.count("<details>") == markdown.count("</details>")
        assert markdown.count("<b>delete</b>") == 5 * len(plans)
        left_out = sum(map(int, re.findall(r"(\d+) of 405 changed objects are left out", markdown)))
        assert markdown.count("<summary><b>") + left_out == 405 * len(plans)


def test_one_huge_object_does_not_crowd_out_the_rest():
    before = [config_map("huge", text="a\n"), config_map("small", key="1")]
    after = [config_map("huge", text="".join(f"line {n}\n" for n in range(9000))), config_map("small", key="2")]

    markdown = to_markdown([(None, plan_between(before, after))], with_phases=False)

    assert "ConfigMap apps/small" in markdown
    assert "1 of 2 changed objects are left out" in markdown


def test_a_bare_pod_with_a_new_image_is_not_said_to_keep_running():
    def pod(image):
        return {
            "apiVersion": "v1",
            "kind": "Pod",
            "metadata": {"name": "p"},
            "spec": {"containers": [{"image": image}]},
        }

    for before, after, is_calm in ((pod("a:1"), pod("a:2"), False), (config_map(a="1"), config_map(a="2"), True)):
        markdown = to_markdown([(None, plan_between([before], [after]))], with_phases=False)
        assert ("No running pod restarts" in markdown) is is_calm
