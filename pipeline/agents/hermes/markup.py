"""What Hermes and its chat gateway write into messages that carry the person's role."""

from pipeline.transcripts.markup import COMMON, Markup, Wrapping

_SKILL = r"\[(?:IMPORTANT|SYSTEM): The user has invoked the "
# A note ends where a line ends in its bracket.
_NOTE = r".*?\](?=\r?\n|\Z)"

MARKUP = COMMON | Markup(
    tags={"memory-context": "loaded"},
    wrappings=(
        Wrapping(
            r"(?P<typed>.*?)(?m:^)--- (?:Attached Context|Context Warnings) ---\r?(?m:$)(?P<body>.*)",
            "pasted",
            in_key=True,
        ),
        # A quote has at most 500 characters, and may itself hold what looks like its end.
        Wrapping(r'\[Replying to(?: your previous message)?: "(?:.{0,500}"\]\n\n|.*?"\](?=\n|\Z))', "pasted"),
        Wrapping(r".*\n\[(?:New message|Current addressed message[^\]\n]{0,200})\](?=\n)", "pasted"),
        Wrapping(r"\[Thread context.*\[End of thread context\]", "pasted"),
        Wrapping(r"\[/learn\] (?:(?>.*?THE REQUEST:)(?P<typed>.*)The request is open-ended)?.*", "loaded"),
        Wrapping(
            rf"{_SKILL}.*alongside the skill invocation: (?P<typed>.*?)(?:\n\n\[Runtime note:.*|\Z)",
            "loaded",
        ),
        Wrapping(
            rf"{_SKILL}(?:(?!\[Loaded as part).)*?\nUser instruction: (?P<typed>.*?)(?:\[Loaded as part of the .*|\Z)",
            "loaded",
        ),
        Wrapping(rf"\[The user (?:sent|attached) an image{_NOTE}", "pasted"),
        # Nothing marks where an attached document ends and the message begins.
        Wrapping(r"\[Content of [^\n]*\]:\n.*", "pasted"),
        Wrapping(r"\[(?:Delivered from |Cron delivery: ).*", "output"),
        Wrapping(r"(?P<typed>.*?)\[Slack Block Kit payload for this message\].*", "pasted"),
        Wrapping(
            r"\[(?:Triggering message id: |System note: |Note: model was just switched|The user sent an? "
            r"|User sent an? |User attached |If you need a closer look|You can examine it with|Slack app context: "
            rf"|Voice channel now: |USER INITIATED SKILLS RELOAD:){_NOTE}",
            "notice",
        ),
        Wrapping(r"\[Voice input [^\]]*\]", "notice"),
    ),
    instructions=(
        "[IMPORTANT: The user has invoked the",
        "[SYSTEM: The user has invoked the",
        '[IMPORTANT: The "',
    ),
    notices=(
        "[ASYNC DELEGATION",
        "[Background process ",
        "[IMPORTANT: Background process",
        "[IMPORTANT: MCP servers have been reloaded",
        "[Continuing toward ",
        "[The work looks complete, but",
        "[Session was just handed off",
        "[Your active task list was preserved",
        "You've reached the maximum number of tool-calling iterations",
        "You just executed tool calls but returned an empty response",
    ),
    summaries=("[CONTEXT COMPACTION", "[CONTEXT SUMMARY]", "[PRIOR CONTEXT"),
    automated=(r"\[IMPORTANT: You are running as a scheduled cron job",),
)
