// Gives pi what Nightcap remembers. `nightcap connect pi` writes this file, and replaces any change to it.
import { execFile } from "node:child_process";

const COMMAND = ["nightcap"];

/** What Nightcap has for this call. It is "" after any fault, and after ten seconds. */
function ask(call) {
  return new Promise((resolve) => {
    const child = execFile(COMMAND[0], COMMAND.slice(1), { timeout: 10_000, killSignal: "SIGKILL" }, (_, output) =>
      resolve(output),
    );
    child.stdin.on("error", () => {});
    child.stdin.end(JSON.stringify(call));
  })
    .then((output) => JSON.parse(output).context ?? "")
    .catch(() => "");
}

/** A handler whose faults never reach the agent. */
function quiet(handler) {
  return (...values) => handler(...values).catch(() => undefined);
}

/** The call's common fields. The session itself says what its context holds after a resume, an undo or a compaction. */
function about({ cwd, sessionManager }) {
  const loaded = sessionManager
    .buildContextEntries()
    .filter((entry) => entry.customType === "nightcap")
    .map((entry) => entry.content)
    .join("\n");
  const conversation = sessionManager.getSessionId();
  return { cwd, conversation, loaded, lacks_summary: !loaded.includes("<nightcap-memory>\n") };
}

const hidden = (content) => ({ customType: "nightcap", content, display: false });

export default function (pi) {
  const on = (name, handler) => pi.on(name, quiet(handler));
  let typed = "";

  // Only here is the text as it was typed, before templates and skills are expanded.
  on("input", async ({ source, text }) => {
    typed = source === "extension" ? "" : text;
  });

  on("before_agent_start", async (_, context) => {
    const call = { ...about(context), moment: "prompt", text: typed };
    typed = "";
    const text = await ask(call);
    return text ? { message: hidden(text) } : undefined;
  });

  on("tool_result", async ({ toolName, isError, input, content }, context) => {
    if (toolName !== "bash" || !isError) return undefined;
    const output = content.map((block) => block.text ?? "").join("\n");
    const call = { ...about(context), moment: "failure", lacks_summary: false, command: input.command, text: output };
    const text = await ask(call);
    return text ? { content: [...content, { type: "text", text }] } : undefined;
  });

  // A long task may be compacted with no prompt to follow.
  on("session_compact", async (_, context) => {
    const call = about(context);
    const text = call.lacks_summary && (await ask({ ...call, moment: "start" }));
    if (text) pi.sendMessage(hidden(text), { triggerTurn: false });
  });
}
