// Gives pi what Nightcap remembers. `nightcap connect pi` writes this file, and replaces any change to it.
import { execFile } from "node:child_process";

const COMMAND = ["nightcap"];
const TOOLS = ["tools"];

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

const textOf = (content) => (Array.isArray(content) ? content.map((block) => block.text ?? "").join("\n") : content);

/** The call's common fields. The session itself says what its context holds after a resume, an undo or a compaction. */
function about({ cwd, sessionManager }) {
  const entries = sessionManager.buildContextEntries();
  const sent = entries.filter((entry) => entry.customType === "nightcap").map((entry) => entry.content);
  const lessons = entries
    .filter((entry) => entry.message?.role === "toolResult")
    .flatMap((entry) => textOf(entry.message.content).split("<nightcap-memory").slice(1));
  const lacks_summary = !sent.some((text) => text.includes("<nightcap-memory>\n"));
  return { cwd, conversation: sessionManager.getSessionId(), loaded: [...sent, ...lessons].join("\n"), lacks_summary };
}

/** What speaks before a tool call, after it, or at the end of a turn, which has no tool. */
async function at(moment, { cwd, sessionManager }, { toolName: tool, input } = {}) {
  const call = { moment, cwd, conversation: sessionManager.getSessionId(), tool, arguments: input };
  return !tool || TOOLS.includes(tool) ? ask(call) : "";
}

const hidden = (content) => ({ customType: "nightcap", content, display: false });

export default function (pi) {
  const on = (name, handler) => pi.on(name, quiet(handler));
  // The inputs that have not become messages yet, and the lessons for scripts that are still running.
  let inputs = [];
  const waiting = new Map();

  // Only here is the text as it was typed, before templates and skills are expanded.
  on("input", async ({ source, text, streamingBehavior }, context) => {
    const input = { text, typed: source === "extension" ? "" : text };
    inputs = streamingBehavior ? [...inputs, input] : [input];
    // A prompt that is typed while pi is busy starts no agent. Its memory joins the context without a turn of its own.
    const call = streamingBehavior && input.typed && { ...about(context), moment: "prompt", lacks_summary: false, text };
    const recalled = call && (await ask(call));
    if (recalled) pi.sendMessage(hidden(recalled), { triggerTurn: false });
  });

  on("before_agent_start", async (_, context) => {
    const text = await ask({ ...about(context), moment: "prompt", text: inputs.at(-1)?.typed ?? "" });
    return text ? { message: hidden(text) } : undefined;
  });

  // pi saves a template's or an extension's words as if they were typed, so a note before them says what was.
  on("message_end", async ({ message }) => {
    if (message.role !== "user") return;
    const sent = textOf(message.content);
    const input =
      inputs.find(({ text }) => sent === text) ??
      inputs.find(({ text }) => text && sent.includes(text)) ??
      inputs.find(({ text }) => text.startsWith("/")) ??
      inputs[0];
    inputs = inputs.filter((other) => other !== input);
    // A skill's body is marked already.
    if (!input || input.typed === sent || input.typed.startsWith("/skill:")) return;
    pi.appendEntry("nightcap-input", { timestamp: message.timestamp, typed: input.typed });
  });

  on("tool_call", async (event, context) => {
    const reason = await at("before", context, event);
    return reason ? { block: true, reason } : undefined;
  });

  on("agent_before_settle", async ({ outcome, entries }, context) => {
    const text = outcome === "completed" && (await at("finishing", context));
    return text ? { entries: [...entries, { type: "custom_message", ...hidden(text) }], continue: true } : undefined;
  });

  on("tool_result", async (event, context) => {
    const { toolName, toolCallId, parentToolCallId, isError, input, content, structuredContent } = event;
    let text = waiting.get(toolCallId) ?? "";
    waiting.delete(toolCallId);
    if (toolName === "bash" && isError) {
      const failure = { moment: "failure", lacks_summary: false, command: input.command, text: textOf(content) };
      text += await ask({ ...about(context), ...failure });
    } else if (!isError) text += await at("after", context, event);
    // The model sees nothing of a call that a script made, so its lesson waits for the script's own result.
    if (text && parentToolCallId) waiting.set(parentToolCallId, (waiting.get(parentToolCallId) ?? "") + text);
    if (!text || parentToolCallId) return undefined;
    // New content that comes alone would drop the structured form.
    return { content: [...content, { type: "text", text }], structuredContent };
  });

  // A long task may be compacted with no prompt to follow.
  on("session_compact", async (_, context) => {
    const call = about(context);
    const text = call.lacks_summary && (await ask({ ...call, moment: "start" }));
    if (text) pi.sendMessage(hidden(text), { triggerTurn: false });
  });
}
