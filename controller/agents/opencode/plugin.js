// Runs inside OpenCode. It says what the process is doing, takes prompts in, and asks harnessgen's hooks for decisions.
// plugin.py writes its settings, live.py reads its status, and inbox.py leaves its prompts.
import { spawn } from "node:child_process"
import fs from "node:fs"
import { fileURLToPath } from "node:url"

const folder = process.env.HARNESSGEN_OPENCODE
// SIGTERM aborts a turn just as Esc does, and OpenCode then exits within 5 seconds. Until then the turn is not over.
const ABORT_SETTLES_MS = 6000
// With --auto, OpenCode answers its own prompt at once.
const ASKS_A_PERSON_MS = 700
// A longer wait is for a usage limit, not a rate limit.
const LONGEST_RETRY_MS = 120_000
const HOOK_MS = 20_000
// Seconds. A terminal that is still starting misses the word to show a new session, and nothing says when it is up.
const SHOWN_AGAIN_AFTER = [1, 2, 4, 8, 16]
// These end a turn, and outcomes.py knows their words.
// With no key at all, OpenCode would send the project to a free model of its own.
const NOT_SIGNED_IN = "harnessgen: no provider is signed in, and no model of OpenCode's own is named"
// It would compact, and pay for that, without end.
const STILL_FULL = "harnessgen: the conversation is too long even after it was compacted"
const WAITS = "harnessgen: it waits for the answer to an ask"
// A one-shot rejects what it would have to ask about. The last rule that matches counts, so the user's own come after.
const ONLY_READS = {
  "*": "ask",
  read: { "*": "allow", "*.env": "ask", "*.env.*": "ask", "*.env.example": "allow" },
  ...Object.fromEntries(["glob", "grep", "list", "lsp", "skill", "task", "todowrite"].map((tool) => [tool, "allow"])),
}

const read = (name, from = folder) => {
  try {
    if (fs.lstatSync(`${from}/${name}`).isFile()) return JSON.parse(fs.readFileSync(`${from}/${name}`, "utf8"))
  } catch {
    return undefined
  }
}

const write = (name, value) => {
  try {
    fs.rmSync(`${folder}/${name}.new`, { force: true }) // made anew, so that no link is followed
    fs.writeFileSync(`${folder}/${name}.new`, JSON.stringify(value), { flag: "wx" })
    fs.renameSync(`${folder}/${name}.new`, `${folder}/${name}`)
  } catch {} // a full disk must not end the turn
}

const ignore = () => {}

const beforeTheirs = (ours, theirs) => {
  if (typeof theirs === "string" || "*" in theirs) return theirs
  const kept = Object.entries(ours).filter(([tool]) => !(tool in theirs))
  const { read } = theirs
  return { ...Object.fromEntries(kept), ...theirs, ...(typeof read === "object" && { read: beforeTheirs(ours.read, read) }) }
}

// Only where every command would be asked about. A redirection is part of what a rule matches, and could write anywhere.
const withCommands = (permission, commands) => {
  const { bash = permission["*"] } = permission
  const { "*": usual = permission["*"], ...theirs } = typeof bash === "string" ? { "*": bash } : (bash ?? {})
  if (usual !== "ask") return permission
  const ours = commands.flatMap((each) => [[`${each} *`, "allow"], [`${each} *>*`, "ask"]])
  return { ...permission, bash: { "*": usual, ...Object.fromEntries(ours), ...theirs } }
}

function start(settings) {
  const status = { pid: process.pid, session: settings.session }
  const sessions = new Map() // by id: {parent, state, finished, settling, owed, steps, provider, ends, overflows}
  const waiting = new Map() // by the request's id: {session, words, cancel, questions}
  const calls = new Map() // the tool calls that are running, by id
  let client, directory, namesHostedModel, hasFailed, hasRecovered

  const publish = () => {
    const busy = [...sessions].filter(([, each]) => each.state)
    write("status.json", {
      ...status,
      busy: busy.map(([id, { parent, state }]) => ({ id, parent, state })),
      waiting: [...waiting.values()].filter((each) => each.words).map((each) => each.words),
    })
  }
  const changed = () => {
    status.at = Date.now()
    publish()
  }
  const known = (id) => sessions.get(id) ?? sessions.set(id, { steps: 0 }).get(id)
  const rootOf = (id) => (known(id).parent ? rootOf(known(id).parent) : id)
  const abort = (id) => client.session.abort({ path: { id } }).catch(ignore)
  // Of a one-shot, which does not take every abort for an error.
  const fail = (id, why) => {
    console.error(why)
    process.exitCode = 1
    hasFailed = true
    return abort(rootOf(id))
  }
  const post = (url, body) => client._client.post({ url, body, headers: { "Content-Type": "application/json" } })

  // A hook that fails or hangs decides nothing.
  const hook = (event, payload, request) =>
    new Promise((resolve) => {
      const child = spawn("/bin/sh", ["-c", settings.hooks[event]], { stdio: ["pipe", "pipe", "ignore"], cwd: "/" })
      const chunks = []
      const cancel = () => {
        child.stdout.destroy()
        child.kill()
        resolve()
      }
      const timer = request ? undefined : setTimeout(cancel, HOOK_MS)
      if (request) request.cancel = cancel
      child.stdout.on("data", (chunk) => chunks.push(chunk))
      child.stdin.on("error", ignore)
      child.on("error", () => resolve())
      child.on("close", () => {
        clearTimeout(timer)
        resolve(Buffer.concat(chunks).toString())
      })
      child.stdin.end(JSON.stringify({ cwd: directory, ...payload }))
    })
      .then(JSON.parse)
      .catch(() => ({}))

  async function send({ session, new: isNew, text, agent, model }) {
    const id = isNew ? undefined : (session ?? (await client.session.list()).data?.find((each) => !each.parentID)?.id)
    const found = id ? await client.session.get({ path: { id } }) : await client.session.create({ body: {} })
    if (!found.data) throw new Error("no such session")
    // Unless it is named, the default agent would take over from one with fewer rights.
    const body = { parts: [{ type: "text", text }], agent: agent ?? found.data.agent }
    const last = found.data.model
    if (model) body.model = { providerID: model.split("/")[0], modelID: model.split("/").slice(1).join("/") }
    else if (last) body.model = { providerID: last.providerID, modelID: last.id }
    if (!model && last?.variant && last.variant !== "default") body.variant = last.variant
    if ((await client.session.promptAsync({ path: { id: found.data.id }, body })).error) throw new Error("refused")
    const show = () => post("/tui/select-session", { sessionID: found.data.id }).catch(ignore)
    for (const seconds of id ? [] : SHOWN_AGAIN_AFTER)
      setTimeout(() => status.session === found.data.id && show(), seconds * 1000).unref()
    await show()
  }

  async function takePrompt() {
    try {
      fs.renameSync(`${folder}/prompt.json`, `${folder}/taken.json`)
    } catch {
      return
    }
    const sent = await send(read("taken.json")).then(() => true, () => false)
    write("receipt.json", { sent })
    if (sent) return
    status.failed = Date.now()
    changed()
  }

  function goIdle(id) {
    const session = known(id)
    session.state = session.settling = undefined
    for (const [key, request] of waiting) if (request.session === id) settled(key)
    for (const [key, call] of calls) if (call.session === id) calls.delete(key)
    changed()
  }

  async function onStatus(id, { type, next, action }) {
    const session = known(id)
    if (type === "idle") {
      if (!session.state || session.settling) return
      if (session.finished || session.parent) return goIdle(id)
      session.settling = setTimeout(() => goIdle(id), ABORT_SETTLES_MS)
      const text = session.owed
      session.owed = undefined
      return text && send({ session: id, text })
    }
    if (!session.parent && (!session.state || session.settling)) status.began = Date.now()
    clearTimeout(session.settling)
    session.settling = undefined
    if (session.state !== "busy") {
      session.state = "busy"
      changed()
    }
    if (type !== "retry" || (next - Date.now() <= LONGEST_RETRY_MS && action?.reason !== "account_rate_limit")) return
    // First, or a turn that only waits would be taken for one that is over.
    await hook("Limit", { until: next, provider: session.provider })
    if (settings.one_shot) return fail(id, `The usage limit is reached until ${new Date(next).toISOString()}.`)
    if (session.state !== "busy" || session.settling || Date.now() >= next) return
    session.state = "limited"
    changed()
  }

  function settled(id) {
    const request = waiting.get(id)
    if (!request) return
    waiting.delete(id)
    request.cancel?.()
    if (request.words) changed()
  }

  async function onPermission({ id, sessionID, permission, patterns, metadata, tool }) {
    if (waiting.has(id) || settings.one_shot) return
    const request = { session: sessionID }
    waiting.set(id, request)
    await new Promise((resolve) => setTimeout(resolve, ASKS_A_PERSON_MS))
    if (!waiting.has(id)) return
    const call = calls.get(tool?.callID)
    // One call can need several permissions in turn, such as external_directory and then its own.
    const given = metadata?.command ?? call?.input?.command ?? call?.input?.filePath
    const scope = patterns.join(", ")
    const whole = scope === "*" && call?.input ? JSON.stringify(call.input) : scope
    const name = call?.tool ?? permission
    request.words = `${name}: ${given ?? whole}${name === permission ? "" : ` (${permission} ${scope})`}`
    changed()
    const answer = await hook("PermissionRequest", { words: request.words, ...call }, request)
    const decision = answer.hookSpecificOutput?.decision
    if (!decision || !waiting.has(id)) return
    const reply = decision.behavior === "allow" ? { reply: "once" } : { reply: "reject", message: decision.message }
    // A rejection takes the session's other requests with it, and theirs ends the turn.
    const others = [...waiting.values()].some((each) => each !== request && each.session === sessionID)
    if (reply.message && others) known(sessionID).owed = `${reply.message}\n\nNone of those calls was run.`
    await post(`/permission/${id}/reply`, reply)
  }

  async function onQuestion({ id, sessionID, questions, tool }) {
    const request = { session: sessionID, questions }
    const payload = { questions, tool: calls.get(tool?.callID)?.tool }
    waiting.set(id, request)
    let outcome = await hook("Question", payload)
    if (waiting.has(id) && !outcome.answers && !outcome.refusal) {
      request.words = `a question: ${questions?.[0]?.question}`
      changed()
      outcome = await hook("QuestionShown", payload, request)
    }
    const { answers, ends, refusal } = outcome
    if (!waiting.has(id) || !(answers || refusal)) return
    request.questions = undefined // no person has answered them
    Object.assign(known(sessionID), { ends, owed: refusal })
    await post(`/question/${id}/${answers ? "reply" : "reject"}`, answers ? { answers } : {})
  }

  function onError(id, error) {
    if (error?.name === "ContextOverflowError") known(id).overflows = (known(id).overflows ?? 0) + 1
    else if (known(id).parent === undefined) hasFailed = true
    const isNoFailure = error?.name === "MessageAbortedError" || error?.data?.message?.includes(WAITS)
    if (id === status.session && !isNoFailure) status.failed = Date.now()
    publish()
  }

  async function onEvent(type, properties) {
    const { info, part, sessionID } = properties
    switch (type) {
      case "session.created":
      case "session.updated":
        known(info.id).parent = info.parentID
        return
      case "session.status":
        return onStatus(sessionID, properties.status)
      case "session.error":
        return onError(sessionID, properties.error)
      case "message.updated":
        if (info.role !== "assistant") return
        known(info.sessionID).provider = info.providerID
        known(info.sessionID).finished = !info.error && !info.summary && ["stop", "length"].includes(info.finish)
        known(info.sessionID).finished ||= Boolean(info.error?.data?.message?.includes(WAITS))
        if (info.finish && !info.error && !info.summary && known(info.sessionID).overflows) {
          known(info.sessionID).overflows = 0
          hasRecovered = true
        }
        return
      case "message.part.updated":
        if (part.type === "step-finish") known(part.sessionID).steps += 1
        return
      case "permission.asked":
        return onPermission(properties)
      case "question.asked":
        return onQuestion(properties)
      case "question.replied": {
        const questions = waiting.get(properties.requestID)?.questions
        settled(properties.requestID)
        return questions && hook("QuestionAnswered", { questions, answers: properties.answers })
      }
      case "permission.replied":
      case "question.rejected":
        return settled(properties.requestID)
    }
  }

  const hooks = {
    event: async ({ event }) => void onEvent(event.type, event.properties ?? {}).catch(ignore),

    // A change of its config ends every turn, and no event may get here to say so.
    dispose: async () => [...sessions.keys()].forEach((id) => onStatus(id, { type: "idle" }).catch(ignore)),

    config: async (config) => {
      const models = [settings.model, config.model, ...Object.values(config.agent ?? {}).map((each) => each?.model)]
      namesHostedModel = models.some((model) => model?.startsWith("opencode/"))
      const rules = ["*", "bash", "edit"].map((tool) => config.permission?.[tool])
      write("config.json", { model: config.model, asks: JSON.stringify(rules).includes('"ask"') })
      if (settings.only_reads) config.permission = beforeTheirs(ONLY_READS, config.permission ?? {})
      config.permission = withCommands(config.permission ?? {}, settings.allowed_commands)
      config.instructions = [...(config.instructions ?? []), settings.instructions]
      const theirs = config.permission?.external_directory
      const outside = typeof theirs === "string" ? { "*": theirs } : theirs
      config.permission = { ...config.permission, external_directory: { ...outside, [`${settings.handoff}/*`]: "allow" } }
    },

    "chat.message": async ({ sessionID }) => {
      const session = known(sessionID)
      session.parent ??= (await client.session.get({ path: { id: sessionID } }).catch(ignore))?.data?.parentID
      Object.assign(session, { finished: false, ends: false, overflows: 0 })
      if (session.parent) return
      const isNews = !status.reported || status.session !== sessionID
      Object.assign(status, { session: sessionID, reported: true, failed: undefined })
      publish()
      if (isNews) await hook("SessionStart", { session: sessionID })
    },

    "chat.params": async ({ sessionID, provider }) => {
      if (provider?.options?.apiKey === "public" && !namesHostedModel) throw new Error(NOT_SIGNED_IN)
      if (known(sessionID).ends) throw new Error(WAITS)
      if (known(sessionID).overflows > 1) throw new Error(STILL_FULL)
      known(sessionID).owed = undefined // the turn has gone on by itself
      if (!settings.max_turns || known(sessionID).parent || known(sessionID).steps < settings.max_turns) return
      fail(sessionID, `It has had its ${settings.max_turns} turns (max_turns).`)
      await new Promise((resolve) => setTimeout(resolve, HOOK_MS)) // the abort ends this wait, and no request is made
      throw new Error("max_turns")
    },

    "tool.execute.before": async ({ tool, sessionID, callID }, { args }) => {
      const call = { session: sessionID, tool, input: args }
      if (fs.existsSync(settings.marker)) {
        const { refusal, ends } = await hook("PreToolUse", { ...call, subagent: Boolean(known(sessionID).parent) })
        if (ends) await Promise.race([abort(sessionID), new Promise((resolve) => setTimeout(resolve, 1000))])
        if (refusal) throw new Error(refusal)
      }
      calls.set(callID, call)
    },

    "tool.execute.after": async ({ callID }) => void calls.delete(callID),
  }

  publish()
  if (settings.one_shot) {
    // It would exit 1 for a full context that it has compacted and got over.
    process.on("exit", () => {
      if (hasRecovered && !hasFailed && known(status.session).finished) process.exitCode = 0
    })
  } else {
    // The client cannot be used until every plugin has loaded.
    setTimeout(takePrompt, 0)
    try {
      fs.watch(folder, takePrompt).on("error", ignore).unref()
    } catch {} // no receipt comes then, and harnessgen restarts it with the prompt
  }
  return (input) => {
    ;({ client, directory } = input)
    return hooks
  }
}

// An OpenCode that a tool starts inherits this plugin, and must not speak for the harness.
function isAnothers() {
  const owner = read("status.json")?.pid
  return owner !== undefined && owner !== process.pid && fs.existsSync(`/proc/${owner}`)
}

export const Harnessgen = async (input) => {
  const settings = folder && read("settings.json", fileURLToPath(new URL(".", import.meta.url)))
  if (!settings || isAnothers()) return {}
  // OpenCode loads its plugins again when its config changes.
  globalThis.harnessgen ??= start(settings)
  return globalThis.harnessgen(input)
}
