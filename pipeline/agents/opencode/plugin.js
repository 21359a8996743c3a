// Gives OpenCode what Nightcap remembers. `nightcap connect opencode` writes this file, and replaces any change to it.
import { execFile } from "node:child_process";
import { randomBytes } from "node:crypto";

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

/** The part of these texts that Nightcap gave. */
const ours = (texts) => texts.flatMap((text) => (text ?? "").split("<nightcap-memory").slice(1)).join("\n");

/** Memory for the sessions in one folder. `parentOf` looks up a session's parent. */
function memory(directory, parentOf) {
  const sessions = new Map();

  async function begin(id) {
    const isSubagent = Boolean(await quiet(parentOf)(id));
    const call = { cwd: directory, conversation: id };
    return { isSubagent, call, summary: await ask({ ...call, moment: isSubagent ? "subagent" : "start" }) };
  }

  function session(id) {
    if (!sessions.has(id)) sessions.set(id, begin(id));
    return sessions.get(id);
  }

  /** `history` gives the texts that the context holds now, which an undo or a compaction may have changed. */
  async function recall(id, history, fields) {
    const [{ isSubagent, call, summary }, texts] = await Promise.all([session(id), quiet(history)(id)]);
    if (isSubagent && fields.moment === "prompt") return "";
    return ask({ ...call, ...fields, loaded: summary + ours(texts ?? []), live: Boolean(texts) });
  }

  /** What speaks before a tool call, after it, or at the end of a turn, which has no tool. */
  const at = async (moment, id, tool, given) =>
    !tool || TOOLS.includes(tool) ? ask({ moment, cwd: directory, conversation: id, tool, arguments: given }) : "";

  /** An error is how a plugin stops a call. `ask` itself throws none. */
  async function guard(id, tool, given) {
    const reason = await at("before", id, tool, given);
    if (reason) throw new Error(reason);
  }

  return { recall, at, guard, summary: async (id) => (await session(id)).summary, forget: (id) => sessions.delete(id) };
}

/** For OpenCode 1. */
export const Nightcap = async ({ client, directory }) => {
  const lookUp = async (method, id) => (await client.session[method]({ path: { id } })).data;
  const { recall, at, guard, summary, forget } = memory(directory, async (id) => (await lookUp("get", id)).parentID);

  async function history(id) {
    const parts = (await lookUp("messages", id)).flatMap((message) => message.parts);
    return parts
      .slice(parts.findLastIndex((part) => part.type === "compaction") + 1)
      .map((part) => (part.synthetic ? part.text : part.state?.output));
  }

  return {
    // The system prompt is built for every model call and never stored, so the summary is there exactly once.
    "experimental.chat.system.transform": quiet(async ({ sessionID }, { system }) => {
      if (!sessionID || system[0]?.startsWith("You are a title generator")) return;
      const text = await summary(sessionID);
      // Each item becomes a system message, and some servers refuse a second one.
      if (text) system[0] = system[0] ? `${system[0]}\n\n${text}` : text;
    }),

    "chat.message": quiet(async ({ sessionID }, { message, parts }) => {
      const typed = parts.filter((part) => part.type === "text" && !part.synthetic).map((part) => part.text);
      const text = typed.length && (await recall(sessionID, history, { moment: "prompt", text: typed.join("\n") }));
      // Parts are ordered by id, and OpenCode's own begin with lower hex digits.
      const id = `prt_${"f".repeat(12)}${randomBytes(7).toString("hex")}`;
      if (text) parts.push({ id, sessionID, messageID: message.id, type: "text", text, synthetic: true });
    }),

    "tool.execute.before": (call, output) => guard(call?.sessionID, call?.tool, output?.args),

    "tool.execute.after": quiet(async ({ tool, sessionID, args }, result) => {
      const failure = { moment: "failure", command: args?.command, text: result.output };
      const failed = tool === "bash" && result.metadata?.exit;
      const text = await (failed ? recall(sessionID, history, failure) : at("after", sessionID, tool, args));
      if (text) result.output += `\n\n${text}`;
    }),

    event: quiet(async ({ event }) => {
      const id = event.properties?.sessionID;
      if (event.type === "session.compacted") forget(id);
      if (event.type !== "session.idle" || (await lookUp("get", id)).parentID) return;
      // A turn that the person broke off stays ended. One that goes on keeps its agent and its model.
      const { error, agent, providerID, modelID } = (await lookUp("messages", id)).at(-1).info;
      const text = !error && (await at("finishing", id));
      const body = { agent, model: { providerID, modelID }, parts: [{ type: "text", text, synthetic: true }] };
      if (text) await client.session.promptAsync({ path: { id }, body });
    }),
  };
};

/** For OpenCode 2. What a prompt recalls is kept in its metadata, so that the prompt stays as it was typed. */
async function setup({ location, session, tool }) {
  const parentOf = async (sessionID) => (await session.get({ sessionID })).parentID;
  const { recall, at, guard, summary } = memory(location.directory, parentOf);

  async function history(sessionID) {
    const messages = await session.context({ sessionID });
    const results = messages.flatMap((message) => message.content ?? []).flatMap((part) => part.state?.content ?? []);
    return [...messages.map((message) => message.metadata?.nightcap), ...results.map((block) => block.text)];
  }

  const onPrompt = async (event) => {
    const text = await recall(event.sessionID, history, { moment: "prompt", text: event.prompt.text });
    if (text) event.metadata = { ...event.metadata, nightcap: text };
  };

  const onRequest = async (event) => {
    const text = await summary(event.sessionID);
    if (text) event.system.push({ type: "text", text });
    for (const { metadata, content } of event.messages) {
      if (metadata?.nightcap) content.push({ type: "text", text: metadata.nightcap });
    }
  };

  const onResult = async (event) => {
    const { sessionID, input, result } = event;
    const output = result.content.map((block) => block.text ?? "").join("\n");
    const failure = { moment: "failure", command: input?.command, text: output };
    const failed = event.tool === "shell" && result.metadata?.exit;
    const text = await (failed ? recall(sessionID, history, failure) : at("after", sessionID, event.tool, input));
    if (text) event.result = { ...result, content: [...result.content, { type: "text", text }] };
  };

  const onIdle = async ({ sessionID }) => {
    const text = !(await parentOf(sessionID)) && (await at("finishing", sessionID));
    if (text) await session.synthetic({ sessionID, text });
  };

  await session.hook("prompt", quiet(onPrompt));
  await session.hook("context", quiet(onRequest));
  await tool.hook("execute.after", quiet(onResult));
  await tool.hook("execute.before", (event) => guard(event?.sessionID, event?.tool, event?.input));
  await session.hook("experimental.idle", quiet(onIdle));
}

// OpenCode 2 wants an object here. Early versions of OpenCode 1 call every export, and would stop at one.
const isFirst = process.execArgv.some((flag) => flag.startsWith("--user-agent=opencode/1."));
export default isFirst ? Nightcap : { id: "nightcap", server: Nightcap, setup };
