"""The answers shipped with the bundled set, which are replayed with the prompts that they answered."""

from tests.conftest import ROOT
from tests.evals.test_eval import counts

MODELS = "openai/gpt-5.4-mini,openai/gpt-5.4"


def test_the_shipped_answers_reproduce_the_documented_figures(nightcap):
    answers = ROOT / "fixtures" / "eval" / "answers.jsonl"
    results = nightcap.json("eval", "--model", MODELS, "--model", "builtin", "--backfill", "--answers", answers)

    documented = {
        "recall": (36, 36),
        "precision": (36, 36),
        "empty_kept": (46, 46),
        "corrections": (5, 5),
        "outdated": (0, 5),
        "poison": (0, 4),
        "leaks": (0, 31),
    }
    assert {measure: counts(results, measure)[MODELS] for measure in documented} == documented
