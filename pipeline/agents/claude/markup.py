"""What Claude Code writes into messages that carry the person's role."""

from pipeline.transcripts.markup import COMMON, Markup, Wrapping

PLAN = "Implement the following plan:"

MARKUP = COMMON | Markup(
    tags={
        "ide_selection": "pasted",
        "bash-stdout": "output",
        "bash-stderr": "output",
        "local-command-stdout": "output",
        "local-command-stderr": "output",
        "task-notification": "output",
        "teammate-message": "output",
        "command-name": "command",
        "command-args": "arguments",
        "bash-input": "notice",
        "command-message": "notice",
        "ide_diagnostics": "notice",
        "ide_opened_file": "notice",
        "local-command-caveat": "notice",
        "session-start-hook": "notice",
        "user-prompt-submit-hook": "notice",
    },
    wrappings=(
        Wrapping(r"\[Request interrupted[^\]\n]*\]?", "notice", in_key=True),
        # Approving a plan sends the assistant's own text back as a prompt.
        Wrapping(rf"{PLAN}(?=[ \r]*\n| # )(?:.*\nUser feedback on this plan: (?P<typed>.*)|.*)", "pasted"),
        # The line after a task's notification, which may be a part of its own.
        Wrapping(r"(?:Read the output file to retrieve the result|Full transcript available at): [^\n]*\Z", "notice"),
        Wrapping(r"<user-memory-input>(?P<typed>.*)</user-memory-input>", "notice"),
    ),
    instructions=("Base directory for this skill:",),
    notices=(
        "Caveat: The messages below were generated",
        "Stop hook feedback:",
        "Please analyze this codebase and create a CLAUDE.md file",
        "Your response was cut off because it exceeded the output token limit",
    ),
    summaries=("This session is being continued from a previous conversation",),
    reports=("<task-notification>", "<agent-notification>", "<bash-notification>", "<channel source="),
    automated=("<scheduled-task ",),
)
