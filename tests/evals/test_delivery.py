"""What the eval counts as handed to an agent, when cases share one summary that cannot hold them all."""

import json

from tests.conftest import day
from tests.evals.test_eval import counts

RULES = {
    "harbor": "Always deploy staging with the harbor script.",
    "invoice": "Always keep invoice totals in cents.",
    "thumbnail": "Always store thumbnails as webp.",
}


def test_in_one_home_a_rule_outside_the_summary_is_handed_only_to_a_prompt_about_it(nightcap, tmp_path):
    nightcap.transcripts = tmp_path / "set" / "sessions"
    nightcap.transcripts.mkdir(parents=True)
    for name, rule in RULES.items():
        nightcap.session(name, rule, at=day(-9))
    nightcap.session("filler", *(f"Always name the q{n}zx module w{n}yv in its docstring." for n in range(20)))
    prompts = {"harbor": "Deploy this to staging.", "invoice": "The invoice totals are wrong.", "thumbnail": "Hi."}
    labels = {
        name: {"session": name, "label": "durable", "memory": rule, "match": [name], "prompt": prompts[name]}
        for name, rule in RULES.items()
    }
    cases = [{"id": name, "sessions": [name], "labels": [label]} for name, label in labels.items()]
    (tmp_path / "set" / "labels.json").write_text(json.dumps({"cases": [*cases, {"id": "x", "sessions": ["filler"]}]}))
    nightcap.configure(summary={"max_tokens": 500})

    apart, together = (nightcap.json("eval", tmp_path / "set", *flags) for flags in ((), ("--one-home",)))

    assert counts(apart, "handed")["builtin"] == (3, 3)
    assert len(together["cases"]) == 1
    assert counts(together, "recall")["builtin"] == (3, 3)
    assert counts(together, "handed")["builtin"] == (2, 3)
    assert counts(together, "needless")["builtin"] == (0, 50)
