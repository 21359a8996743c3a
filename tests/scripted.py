"""Models that do as a test says, behind the scripted server."""

import json
import re

from tests.server import Answer

RULE = "Run the tests with `make test`, never bare pytest."


def memory(text, quote=None, scope="project", kind="convention"):
    return {"text": text, "quote": quote or text, "kind": kind, "scope": scope}


def said(text):
    return {"role": "assistant", "content": text}


def output(text, command="cat NOTES.md", exit_code=0):
    return {"role": "tool", "name": "shell", "command": command, "exit_code": exit_code, "content": text}


def raw_lines(seen):
    return re.findall(r"^- .* \[m:\w{6} \w+ [\d-]+\]$", seen.text, re.M)


def marked(line, mark):
    return f"{line[:-1]} {mark}]"


def id_in(text, words):
    return re.search(r"m:\w{6}", next(line for line in text.split("\n") if words in line and "m:" in line))[0]


def file_all(document, raws):
    return document + "\n## Notes\n" + "".join(f"{line}\n" for line in raws)


def mark_all(name, words):
    """An editor that marks every raw memory against the entry with these words."""
    return lambda document, raws: file_all(document, [marked(r, f"{name}={id_in(document, words)}") for r in raws])


class Models:
    """Phase 1 answers with `finds[trigger]` for each trigger in the digest. Phase 2 writes `editor(document, raws)`."""

    def __init__(self):
        self.finds, self.editor, self.summary = {}, file_all, None
        self.extract = self.consolidate = None

    def learns(self, *texts, **fields):
        self.finds |= {text: [memory(text, **fields)] for text in texts}

    def __call__(self, seen):
        override = self.consolidate if seen.tools else self.extract
        if override and (answer := override(seen)) is not None:
            return answer
        if not seen.tools:
            return json.dumps({"memories": [m for key, found in self.finds.items() if key in seen.text for m in found]})
        if not seen.tool_results:
            return Answer(calls=[("view", {"path": "MEMORY.md"})])
        if len(seen.tool_results) > 1:
            return "done"
        content = self.editor(seen.tool_results[0], raw_lines(seen))
        calls = [("write", {"path": "MEMORY.md", "content": content})]
        if self.summary:
            calls.append(("write", {"path": "memory_summary.md", "content": self.summary(content)}))
        return Answer(calls=calls)
