// Loaded into opencode for one call. It reports the retries that opencode waits out in silence,
// gives the agent's shell the user's real folders back, and relays edits to dualring's guard.
import { readFileSync } from "node:fs"

const { hookURL, shellEnv } = JSON.parse(readFileSync(process.env.DUALRING_PLUGIN_SETTINGS, "utf8"))

export const Dualring = async ({ directory }) => {
  const ask = async (event, tool, input) => {
    if (!hookURL) return {}
    try {
      const body = JSON.stringify({ hook_event_name: event, cwd: directory, tool_name: tool, tool_input: input })
      const response = await fetch(hookURL, { method: "POST", body, signal: AbortSignal.timeout(30000) })
      return (await response.json()).hookSpecificOutput ?? {}
    } catch {
      return {}
    }
  }
  await ask("SessionStart")
  // A retry can be printed before the steps that led to it, so it says how many there were.
  const steps = new Map()
  return {
    event: async ({ event }) => {
      const { status, part, sessionID } = event.properties ?? {}
      if (event.type === "message.part.updated" && part?.type === "step-finish") {
        steps.set(part.sessionID, (steps.get(part.sessionID) ?? 0) + 1)
      }
      if (event.type === "session.status" && status?.type === "retry") {
        console.log(JSON.stringify({ ...status, steps: steps.get(sessionID) ?? 0 }))
      }
    },
    "shell.env": async (_, output) => {
      Object.assign(output.env, shellEnv)
    },
    "tool.execute.before": async ({ tool }, { args }) => {
      const reply = await ask("PreToolUse", tool, args)
      if (reply.permissionDecision === "deny") throw new Error(reply.permissionDecisionReason)
    },
    "tool.execute.after": async ({ tool, args }, output) => {
      const reply = await ask("PostToolUse", tool, args)
      if (reply.additionalContext) output.output += "\n\n" + reply.additionalContext
    },
  }
}
