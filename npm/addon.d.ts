// Made by `npm run generate`.

/** Reassembles and validates the broker's frames. After it throws, the connection is lost. */
export declare class FrameDecoder {
  constructor()
  /** Takes bytes, and gives each message that they complete, as JSON text. */
  push(bytes: Uint8Array): Array<string>
}

export interface LoopAdvice {
  /** For the model. */
  nudge?: string
  stop: boolean
  isStale: boolean
}

/** Follows one assignment's tool calls for repeats. */
export declare class LoopWatch {
  constructor()
  /** Takes one turn's calls, each `{tool, arguments, result, failed, millis}`. */
  observe(callsJson: string): LoopAdvice
  /** Takes the files as a tree, after a turn that was stale. */
  seeFiles(tree: string): LoopAdvice
}

export interface Observation {
  /** For the status line. */
  progress: string
  /** Names the approval, pause or question that the run rests on. */
  outcomeId?: string
}

/** The identities and contracts of one run. */
export declare class PinnedRun {
  /** Takes the `roles` of `status`. */
  constructor(rolesJson: string)
  /** Throws if the snapshot has other roles, or work outside a role's contract. */
  observe(liveJson: string): Observation
}

export interface ReportTool {
  name: string
  description: string
  parameters: object
}

/** The tools to offer. `kind` is that of the open assignment; `users` are the tools Pi would offer by itself. */
export declare function activeTools(role: string, kind: string | undefined | null, users: Array<string>): Array<string>

/** As much of the answer to a question as one frame takes. */
export declare function boundedAnswer(answer: string): string

/** The cut form of an oversized result. `firstLine` is where a `read` began. */
export declare function cutResult(tool: string, result: string, firstLine: number, fullOutput?: string | undefined | null): string

/** Why a confined command may have been denied a write and where it can write, or null. */
export declare function denialNotice(output: string, origin: string, worktree: string): string | null

/** The frame for a message to the broker. Throws if the broker would refuse it. */
export declare function encodeFrame(json: string): Buffer

/** A connection's first frame. It carries this addon's version. */
export declare function encodeHello(peerJson: string, token: string): Buffer

/** The description and JSON Schema of each standing-agent tool, by name. */
export declare function fleetTools(): Record<string, { description: string, parameters: object }>

export declare function isOversized(tool: string, result: string): boolean

/** Whether a failed call is worth making again: at once, or after Pi has shortened the conversation. */
export declare function isWorthRetrying(status: number | undefined | null, message: string, signsJson: string, now: number): boolean

/** As much of a turn's last message as the broker keeps. */
export declare function lastWords(message: string): string

/** Whether a call of this tool can change a file. */
export declare function mayWrite(tool: string): boolean

/** Whether the cut form of this tool's result names a file with the whole of it. */
export declare function needsFullOutput(tool: string): boolean

/** A report in the strict form, as JSON text, as far as its meaning is plain. `roots` are the project's folders. */
export declare function normaliseReport(role: string, kind: string, json: string, roots: Array<string>): string

/** The schema of the report tool in the form that every provider takes. */
export declare function offeredReportSchema(kind: string): object

/** Text that a terminal will show and not act on. */
export declare function printable(text: string): string

/** Why a read-only agent's `read` or `grep` may not open this resolved path, or null. `secrets` hold the keys. */
export declare function readingRefusal(path: string, secrets: Array<string>): string | null

/** The report tool, with the schema of one kind of assignment. */
export declare function reportTool(kind: string): ReportTool

/** Throws if this version of Pi is too old. */
export declare function requirePi(version: string): void

/** The schema of the shell's `where`, or null if the role has none. */
export declare function shellPlaceSchema(role: string): object | null

/** Why a tool call may not go ahead, or null. */
export declare function toolRefusal(role: string, kind: string | undefined | null, tool: string): string | null

/** The report without its unused fields. Throws an error that names each faulty field and its limit. */
export declare function validateReport(kind: string, json: string): Record<string, unknown>

/** The version of the core that this addon was built from. */
export declare function version(): string

/** Why a worktree run may not write to this resolved path, or null. */
export declare function worktreeRefusal(path: string, origin: string, worktree: string): string | null
