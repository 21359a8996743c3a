"""Which commands a line runs."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pipeline.text.shell import is_run_of, runs, simple_commands


def does(line, command="git push --force"):
    return any(is_run_of(run, tuple(command.split())) for run in runs(line))


@pytest.mark.parametrize(
    "line",
    [
        "git push origin main --force",
        "git push -uf origin main",
        "/usr/bin/git -C api push --force",
        "sleep 1 & git push --force",
        "make && (cd api; git push --force) | tail",
        "CI=1 sudo -u ci timeout 5s git push --force",
        "bash -lc 'cd api && git push \"--force\"'",
        "eval git push --force",
        'echo "$(git push --force)"',
        "if true; then git push \\\n  --force; fi",
        "make && git push 2>/dev/null --force",
        "cat > notes <<EOF && git push --force\ntext\nEOF",
        "\\git push --force",
    ],
)
def test_a_command_is_found_wherever_the_shell_would_run_it(line):
    assert does(line)


@pytest.mark.parametrize(
    "line",
    [
        "git push",
        "git push --force-with-lease",
        "git stash push --force",
        "git push; rm --force x",
        'git commit -m "never git push --force"',
        "echo git push --force",
        "timeout 5 echo git push --force",
        "cat <<'EOF'\ngit push --force\n$(git push --force)\nEOF",
        "git commit -m \"$(cat <<'EOF'\ngit push --force\nEOF\n)\"",
        "ls # git push --force",
    ],
)
def test_words_that_are_only_text_run_nothing(line):
    assert not does(line)


def test_short_flags_match_in_any_grouping():
    assert does("rm -f -r build", "rm -rf") and does("rm -fr build", "rm -rf build") and not does("rm -r a", "rm -rf")


def test_a_flag_that_is_a_word_is_no_group_of_letters():
    assert does("find . -delete", "find -delete") and not does("find . -maxdepth 1 -type l -ls", "find -delete")


def test_a_flags_value_is_no_subcommand():
    assert not does("gh pr list --search merge", "gh pr merge")
    assert does("gh pr --repo a/b merge 7", "gh pr merge") and does("git push origin --force main", "git push main")


def test_each_part_has_its_joint_and_its_words_without_redirections():
    assert simple_commands("A=1 make 'a b' 2>&1 | tail\nls") == (
        ("", ("A=1", "make", "'a b'"), ("A=1", "make", "a b")),
        ("|", ("tail",), ("tail",)),
        ("\n", ("ls",), ("ls",)),
    )


@given(st.text("ab ;|&'\"<>$()=-\\\n`\ud800\0{", max_size=40))
def test_any_text_can_be_read(line):
    assert all(isinstance(word, str) for run in runs(line) for word in (run[0], *run))
