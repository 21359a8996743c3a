// Gives OpenCode what Nightcap remembers. `nightcap connect opencode` writes this file, and replaces any change to it.
import { execFile } from "node:child_process";
import { randomBytes } from "node:crypto";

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

/** What earlier processes gave this session since its last compaction. */
function given(messages) {
  const parts = messages.flatMap((message) => message.parts);
  return parts
    .slice(parts.findLastIndex((part) => part.type === "compaction") + 1)
    .map((part) => (part.synthetic ? part.text : part.state?.output) ?? "")
    .flatMap((text) => text.split("<nightcap-memory").slice(1))
    .join("\n");
}

export const Nightcap = async ({ client, directory }) => {
  const sessions = new Map();
  const lookUp = quiet(async (method, id) => (await client.session[method]({ path: { id } })).data);

  async function begin(id) {
    const [about, messages] = await Promise.all([lookUp("get", id), lookUp("messages", id)]);
    const isSubagent = Boolean(about?.parentID);
    const call = { cwd: directory, conversation: id };
    const summary = await ask({ ...call, moment: isSubagent ? "subagent" : "start" });
    return { isSubagent, summary, call: { ...call, loaded: given(messages ?? []) } };
  }

  function session(id) {
    if (!sessions.has(id)) sessions.set(id, begin(id));
    return sessions.get(id);
  }

  return {
    // The system prompt is built for every model call and never stored, so the summary is there exactly once.
    "experimental.chat.system.transform": quiet(async ({ sessionID }, { system }) => {
      if (!sessionID || system[0]?.startsWith("You are a title generator")) return;
      const { summary } = await session(sessionID);
      if (summary) system.push(summary);
    }),

    "chat.message": quiet(async ({ sessionID }, { message, parts }) => {
      const { isSubagent, call } = await session(sessionID);
      const typed = parts.filter((part) => part.type === "text" && !part.synthetic).map((part) => part.text);
      if (isSubagent || !typed.length) return;
      const text = await ask({ ...call, moment: "prompt", text: typed.join("\n") });
      // Parts are ordered by id, and OpenCode's own begin with lower hex digits.
      const id = `prt_${"f".repeat(12)}${randomBytes(7).toString("hex")}`;
      if (text) parts.push({ id, sessionID, messageID: message.id, type: "text", text, synthetic: true });
    }),

    "tool.execute.after": quiet(async ({ tool, sessionID, args }, result) => {
      if (tool !== "bash" || !result.metadata?.exit) return;
      const { call } = await session(sessionID);
      const text = await ask({ ...call, moment: "failure", command: args?.command, text: result.output });
      if (text) result.output += `\n\n${text}`;
    }),

    event: quiet(async ({ event }) => {
      if (event.type === "session.compacted") sessions.delete(event.properties.sessionID);
    }),
  };
};
