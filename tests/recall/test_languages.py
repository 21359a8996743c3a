"""Recall in languages other than English."""

from pathlib import Path

import pytest

from pipeline.recall.common_words import everyday_terms

_, *PARAGRAPHS = Path(__file__).with_name("languages.txt").read_text("utf-8").strip().split("\n\n")
# Topics missed and unrelated prompts answered, where they are more than one each.
WORST = {"he": (2, 1), "th": (1, 3), "ja": (1, 3)}


@pytest.mark.parametrize("paragraph", PARAGRAPHS, ids=lambda paragraph: paragraph.split()[0])
def test_a_prompt_brings_its_topic_and_everyday_words_bring_nothing(published, paragraph):
    language, *rows, about, others = paragraph.split("\n")
    topics = dict(row.split(": ", 1) for row in rows)
    for topic, texts in topics.items():
        published.add(*texts.split(" / "), topic=topic)
    asked = zip(topics, about[2:].split(" | "), strict=True)
    missed = [prompt for topic, prompt in asked if f"## {topic}" not in published.recall(prompt)]
    answered = [prompt for prompt in others[2:].split(" | ") if published.recall(prompt)]
    most_missed, most_answered = WORST.get(language, (1, 1))
    assert len(missed) <= most_missed, missed
    assert len(answered) <= most_answered, answered


def test_english_that_looks_like_another_language_s_grammar_keeps_its_weight():
    texts = ["Pin the os and ci images.", "Use pnpm.", "Restart the pod with die-on-term.", "Tag each war in bin."]
    assert everyday_terms(texts, []) == []
