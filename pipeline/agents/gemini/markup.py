"""What Gemini CLI writes into messages that carry the person's role."""

from pipeline.transcripts.markup import COMMON, Markup, Wrapping

MARKUP = COMMON | Markup(
    tags={"session_context": "loaded", "hook_context": "loaded", "loaded_context": "loaded"},
    inline=("hook_context",),
    wrappings=(
        Wrapping(
            r"(?P<typed>.*?)(?m:^)--- Content from referenced files ---\r?(?m:$)(?P<body>.*)", "pasted", in_key=True
        ),
        # Typed while the agent was busy.
        Wrapping(r"User (?:steering update|hints):\n<user_input>(?P<typed>.*)</user_input>.*", "notice"),
    ),
    instructions=("You are an AI agent that brings the power of Gemini",),
    notices=(
        "Here is the user's editor context as a JSON object",
        "Here is a summary of changes in the user's editor context",
        "System: Potential loop detected",
        "System: Please continue.",
    ),
    summaries=("<state_snapshot>", "### [System Note: Conversation History Truncated]"),
    reports=("I ran the following shell command:\n```", "Background execution update:\n<background_output>"),
)
