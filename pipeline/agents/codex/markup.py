"""What Codex and its apps write into messages that carry the person's role."""

from pipeline.transcripts.markup import COMMON, Markup, Wrapping

MARKUP = COMMON | Markup(
    tags={
        "user_instructions": "loaded",
        "INSTRUCTIONS": "loaded",
        "subagent_notification": "output",
        "user_action": "output",
        "user_shell_command": "output",
        "environment_context": "notice",
        "turn_aborted": "notice",
        "codex_internal_context": "notice",
        "recommended_plugins": "notice",
    },
    # The apps send all of these as ordinary input, so Codex marks them as typed.
    wrappings=(
        Wrapping(
            r"(?P<body># (?:Context from my IDE setup|Files mentioned by the user):.*)## My request for Codex:",
            "pasted",
            in_key=True,
        ),
        Wrapping(r"(?:PLEASE IMPLEMENT THIS PLAN:|A previous agent produced the plan below).*", "pasted"),
        Wrapping(r"(?:.*\n)?## My request(?: for Codex)?:(?=\s|\Z)", "pasted"),
        Wrapping(
            r"(?:# (?:Context from my IDE setup|Files (?:mentioned|pasted) by the user|Response annotations"
            r"|Diff comments):|<in-app-browser-context).*",
            "pasted",
        ),
        Wrapping(r"Generate a file named AGENTS\.md that serves as a contributor guide.*", "loaded"),
        Wrapping(r"Continue working toward the active thread goal\..*", "loaded"),
        Wrapping(r"## Code review guidelines:\n.*", "loaded"),
        Wrapping(r"<(?:hook_prompt|agent_message_board_notification)[ >].*", "output"),
        Wrapping(r"</?image(?: name=[^<>\n]*)?>", "notice"),
    ),
    instructions=("# AGENTS.md instructions",),
    notices=("Warning: apply_patch was requested via", "Warning: The maximum number of unified exec processes"),
    summaries=("Another language model started to solve this problem",),
    automated=(r"Automation: [^\n]*\nAutomation ID: ", r"<heartbeat>.*<automation_id>", "<codex_delegation[ >]"),
)
