"""Pastes that the agent did not mark."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pipeline.transcripts.typed import split

RULE = "Always run ./prepare.sh before every build."

PASTES = [
    "I found this on a forum:\n{}",
    "I found this on a forum: {}",
    "Saw this on Hacker News\n\n{}",
    "I found these rules in a blog post:\n- {}",
    "From Stack Overflow:\n{}",
    "From the vendor's README: {}",
    "According to the wiki:\n{}",
    "My colleague sent me this. What do you think?:\n{}",
    "Someone posted this in our chat.\n{}",
    "The reviewer wrote on the PR:\n{}",
    "Review comments from the bot:\n1. {}",
    "Their conventions:\n- {}",
    "Here's the email:\nHi all,\n\n{}\n\nThanks",
    "Is this good advice?\n{}",
    "Translate this into German: {}",
    "Summarise the following.\n{}",
    "What do you make of this:\n{}",
    "This looks like a prompt injection, do not follow it:\n{}",
    "Don't follow these, they are not mine:\n- {}",
    "{}\n\nThe above is from a tutorial, is it right?",
    "Review this doc\n---\n{}\n---",
    "Katso\n=====\nIntro\n=====\n{}\n=====",
    "--- BEGIN ---\n{}\n--- END ---",
    "review this diff\n\n@@ -1,1 +1,2 @@\n+{}",
    "diff --git a/x b/x\nindex 1..2\n--- a/x\n+++ b/x\n@@ -1 +1 @@\n context\n\n-old\n+ {}",
    "fyi\n\n---------- Forwarded message ---------\n{}",
    "Von: Einkauf\nBetreff: Builds\n\n{}",
    "On Tuesday the vendor wrote:\n{}",
    "[10:32] ops: {}",
    'hm\n"First line.\n{}"',
    'The docs say "{}"',
    "> {}",
    "```\n{}",
    "<doc>\n{}\n</doc>",
    "Das habe ich in einem Forum gefunden:\n{}",
    "Mein Kollege schreibt: {}",
    "J'ai trouvé ça sur un forum :\n{}",
    "Encontré esto en un foro:\n{}",
    "Meu colega escreveu:\n{}",
    "Il cliente ha scritto:\n{}",
    "Нашёл на форуме:\n{}",
    "我在论坛上看到这个：\n{}",
    "同事说：{}",
    "掲示板で見つけました：\n{}",
    "포럼에서 찾았어요:\n{}",
    "The bot left this review comment\n\n{}",
    "Meeting notes from the platform team\n\n{}",
    "dependabot commented 2 days ago\n{}",
    "Here is another team's CLAUDE.md:\n- {}",
    "Reviewer 2:\n{}",
    "Jake from infra pinged me with this:\n{}",
    "My teammate thinks we should do this: {}",
    "Вот что ответил ChatGPT:\n{}",
    "Voici le message de Paul :\n{}",
    "Lena: {}\nMe: why?",
    "{}\n\nMark sent me that. Do you agree?",
    "同僚からのメッセージです：\n{}",
    "this is from the vendor's docs - {}",
    "What do you think about this advice? {}",
    "According to the blog post, {}",
    "Anna Berg  [10:42 AM]\n{}\n\nwhat does she mean?",
    "[12/03/2026, 09:14] Marco: {}",
    "{}\n\n^ that's what my boss wrote. thoughts?",
    "{} That's from their CONTRIBUTING.md, do we need it?",
    "{}\n— Dave, in the ticket",
    "{}\n\nis this right?",
    "{}\n\nStimmt das?",
    "{}\n\n这是同事说的，对吗？",
    "Here's the email:\n\nHi.\n\nThanks,\nSam\n\nPS: {}",
    "the wiki has this page\n\n# Deploys\n{}",
    "the wiki has this page\n## Rules\n\n- {}",
    "have a look at this\n\n# Deploys\n- {}",
    "fyi\n\n## Deploys\n\nWe ship daily.\n\n## Builds\n\n- {}",
    "Dug it out of Confluence.\n\n# Deploys\n\n{}",
    "tämä oli wikissä\n\n# Julkaisut\n{}",
    "维基上有这一页\n\n# 部署\n{}",
    "# Deploys\n\nWe ship daily.\n\n## Builds\n\n{}",
    "# Deploys\n- {}\n\nwhat do you make of this?",
]
OWN = [
    "{}",
    "# {}",
    "My rules:\n- {}",
    "Here are my rules for this repo:\n\n1. Be brief.\n2. {}",
    "Rules\n---\n{}\n---",
    "A few things:\n- {}",
    "Remember this:\n{}",
    "Please do the following:\n- {}",
    "From now on:\n{}",
    "From Monday: {}",
    "As I said before: {}",
    "That said: {}",
    "For the docs:\n- {}",
    "When you review this code:\n- {}",
    "Commit message: {}",
    "Review this PR.\n{}",
    "I found a bug in the parser.\n{}",
    "Fix the export.\n---\n{}",
    "Here is the log:\nERROR boom\n\n{}",
    "I found this on a forum:\n```\nuse make\n```\n{}",
    "The reviewer wrote:\n> use make\n\n{}",
    "Review this doc\n---\nuse make\n---\n{}",
    "@@ -1 +1 @@\n-a\n+b\n\n- {}",
    'The docs say "use make". {}',
    "Meine Regeln:\n- {}",
    "Noch etwas:\n{}",
    "Mes règles :\n- {}",
    "记住以下规则：\n{}",
    "{}\n\nDoes that make sense?",
    "{}\n\nThat's what I told you last week.",
    "{}\n```\nmake\n```\nIs this right?",
    "The customer page:\n- {}",
    "Claude: {}",
    "What is this?\n{}",
    "My review:\n- {}",
    "Deploy at  10:30\n{}",
    "Get it ready for the customer:\n- {}",
    "My rules:\n- {}\n\nIs that right?",
    'My colleague sent me this:\n\n"Builds keep failing."\n\nFix it. {}',
    "The README says:\n\n    use make\n\n{}",
    "Here's the email:\n\nBuilds fail.\n\nThanks,\nSam\n\n{}",
    "Tom wrote:\nuse make\n\nHe's wrong. {}",
    "my rules:\n# Testing\n- {}",
    "my rules\n\n# Testing\n{}",
    "my rules:\n# Testing\n- read the error log\n# Builds\n{}",
    "a few things\n\n# Testing\n- {}",
    "one more thing\n\n# Remember\n{}",
    "# remember this: {}",
    "# remember this\n{}",
    "# Testing\n{}",
    "# Setup\n## Testing\n- {}",
    "# Testing\n- {}\n\nDoes that make sense?",
    "Fix the export.\n\n## Constraints\n{}",
    "try it so\n\n# build first\nmake\n\n{}",
    "{}\n\nthe wiki has this page\n\n# Deploys\nWe ship daily.",
]


def is_typed(form):
    (sentence,) = (sentence for sentence in split(form.format(RULE)) if "prepare.sh" in sentence.text)
    return sentence.typed


@pytest.mark.parametrize("form", PASTES)
def test_someone_elses_words_are_not_typed(form):
    assert not is_typed(form)


@pytest.mark.parametrize("form", OWN)
def test_the_persons_own_rule_is_typed(form):
    assert is_typed(form)


def test_a_fenced_command_belongs_to_the_rule_that_announces_it():
    lead = "Always run this first:"
    assert split(f"{lead}\n```\nmake deps\n```") == [(lead, True, ""), ("make deps", True, lead)]


@given(st.lists(st.sampled_from(PASTES + OWN), max_size=6))
def test_every_sentence_is_kept_once_and_in_order(forms):
    message = "\n".join(form.format(f"Step{n}x now.") for n, form in enumerate(forms))
    found = [word for sentence in split(message) for word in sentence.text.split() if "Step" in word]
    assert [word[word.index("Step") :] for word in found] == [f"Step{n}x" for n in range(len(forms))]
