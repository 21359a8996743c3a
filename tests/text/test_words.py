"""Words and stems in any script."""

import pytest

from pipeline.text.support import Basis, unsupported
from pipeline.text.words import sentences, stem, tokens, wording


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("चालान की राशि।", "चालान की राशि"),
        ("চালানের পরিমাণ", "চালানের পরিমাণ"),
        ("தொகையை மாற்று", "தொகையை மாற்று"),
        ("المَخْزُون، الـطرد؟", "المخزون الطرد"),
        ("שָׁלוֹם", "שלום"),
        ("می\u200cشود", "میشود"),
        ("ใช้pnpmเสมอ", "ใช้ pnpm เสมอ"),
        ("設定はapp.tomlにあるサーバー", "設定 は app.toml にある サーバー"),
        ("Slack에 «größer»—ok ✅", "Slack 에 größer ok"),
        (
            "Run **./bin/ship** --dry-run && ls src/*.py, 1,000 times.",
            "Run ./bin/ship --dry-run && ls src/*.py 1,000 times",
        ),
    ],
)
def test_a_word_keeps_its_vowel_signs_and_ends_where_its_script_does(text, words):
    assert tokens(text) == words.split()


@pytest.mark.parametrize(
    "forms", ["deploys deployed", "миграция миграции", "अनुवाद अनुवादों", "الفاتورة فاتورة", "πληρωμή πληρωμές"]
)
def test_the_forms_of_a_word_have_one_stem(forms):
    assert len(set(map(stem, forms.split()))) == 1


@pytest.mark.parametrize(
    ("one", "other"), [("काम करो", "कम करो"), ("rm src/*.py", "rm src/**/*.py"), ("a && b", "a || b")]
)
def test_a_vowel_sign_or_an_operator_makes_another_wording(one, other):
    assert wording(one) != wording(other)


def test_case_hyphens_and_punctuation_make_no_other_wording():
    assert wording("İptal: **force-push**!") == wording("iptal force push")


def test_a_sentence_ends_at_its_own_script_s_stop():
    assert sentences("यह करो। वह नहीं। هل تم؟ نعم") == ["यह करो।", "वह नहीं।", "هل تم؟", "نعم"]


@pytest.mark.parametrize(
    ("typed", "faithful", "invented"),
    [
        ("चालानों की राशि नीचे रखो", "चालान की राशि नीचे रखें।", "सर्वर हर रात बंद करें।"),
        ("لا تحذف الفواتير القديمة", "لا تحذف فواتير قديمة.", "أغلق الخادم كل ليلة."),
        ("ลบไฟล์ชั่วคราวทุกครั้ง", "ให้ลบไฟล์ชั่วคราวทุกครั้ง", "ปิดเซิร์ฟเวอร์ตอนกลางคืน"),
    ],
)
def test_the_evidence_check_reads_the_same_words(typed, faithful, invented):
    assert not unsupported(faithful, Basis([typed]))
    assert unsupported(invented, Basis([typed]))
