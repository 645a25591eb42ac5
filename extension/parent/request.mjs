// A start request, from the tool's parameters or the options dialog, as the executable's flags.
// Values are passed on as they are: the executable alone knows what is valid.

/**
 * @typedef {{ provider?: string, model?: string, thinking?: string }} Choice
 * @typedef {Choice & { name: string }} Seat
 * @typedef {object} Known The parameters that the extension itself reads.
 * @property {string} [task]
 * @property {string} [action] With `review`, the run begins at the checks and `task` is its intent.
 * @property {string[]} [checks]
 * @property {string[]} [forceSpecialists]
 * @property {object} [modelOverrides]
 * @property {{ customRoles?: Seat[], writable?: string[], flags?: string[] }} [own] What only the user may choose.
 * @typedef {Known & Record<string, unknown>} Request The tool's parameters.
 */

/** Parameter names and their flags. A list repeats its flag. */
const VALUES = {
  project: "project",
  session: "session",
  profile: "profile",
  implementationFlow: "implementation-flow",
  maxRepairRounds: "max-repair-rounds",
  maxCost: "max-cost",
  maxTokens: "max-tokens",
  maxCalls: "max-calls",
  maxTime: "max-time",
  setup: "setup",
  base: "base",
  commit: "commit",
  checks: "check",
  forceSpecialists: "force-specialist",
  workspaceRelevantPaths: "workspace-relevant-path",
};
const LISTS = ["checks", "forceSpecialists", "workspaceRelevantPaths"];
/** The flags for true and for false. */
const SWITCHES = {
  worktree: ["worktree", "no-worktree"],
  withProbe: ["with-probe", "without-probe"],
  withPlaywright: ["with-playwright", "without-playwright"],
  withDjangoExpert: ["with-django-expert", "without-django-expert"],
  workspaceCapsule: ["workspace-capsule", "no-workspace-capsule"],
  projectCustomRoles: ["", "no-project-custom-roles"],
  uncommitted: ["uncommitted", ""],
  fix: ["fix", ""],
  rpcWorkers: ["rpc-workers", ""],
  approveProject: ["approve-project", ""],
};
const TEXTS = { task: "task", probeTask: "probe-task", playwrightTask: "playwright-task", djangoTask: "django-task" };
const STRUCTURED = [
  "contextCapsule",
  "useParentModel",
  "modelOverrides",
  "budgetOverrides",
  "workerContext",
  "workerSkills",
];
const BUILT_IN = ["implementer", "reviewer", "probe", "playwright", "django"];

export const START_PARAMETERS = [...[VALUES, SWITCHES, TEXTS].flatMap(Object.keys), ...STRUCTURED];

/** @param {string} name @param {unknown} value @returns {[string, unknown][]} */
function fields(name, value) {
  if (value === undefined) return [];
  if (value && typeof value === "object" && !Array.isArray(value)) return Object.entries(value);
  throw new Error(`${name} must be an object; the tmux-orchestrator skill shows its fields.`);
}

/** @param {Request} request @param {Choice} parent */
function modelFlags({ modelOverrides, useParentModel }, parent) {
  const { all, ...byRole } = Object.fromEntries(fields("modelOverrides", modelOverrides));
  const unknown = Object.keys(byRole).find((role) => !BUILT_IN.includes(role));
  if (unknown) throw new Error(`modelOverrides is for all, ${BUILT_IN.join(", ")}; not for ${unknown}.`);
  const shared = { ...(useParentModel ? parent : {}), ...Object.fromEntries(fields("modelOverrides.all", all)) };
  const flags = parent.model ? [`--fallback-model=${parent.provider}/${parent.model}`] : [];
  if (parent.thinking) flags.push(`--fallback-thinking=${parent.thinking}`);
  const { provider, model, thinking, ...other } = shared;
  // `--model` takes both parts; one part alone has to be given role by role.
  const whole = provider && model;
  if (whole) flags.push(`--model=${provider}/${model}`);
  if (thinking) flags.push(`--thinking=${thinking}`);
  for (const role of BUILT_IN) {
    const own = Object.fromEntries(fields(`modelOverrides.${role}`, byRole[role]));
    const choice = Object.entries({ ...other, ...(whole ? {} : { provider, model }), ...own });
    flags.push(...choice.flatMap(([field, value]) => (value ? [`--${role}-${field}=${value}`] : [])));
  }
  return flags;
}

/** @param {unknown} overrides */
const budgetFlags = (overrides) =>
  fields("budgetOverrides", overrides).flatMap(([level, scopes]) =>
    level === "enforcement"
      ? [`--budget-enforcement=${scopes}`]
      : fields(`budgetOverrides.${level}`, scopes).flatMap(([scope, metrics]) =>
          fields(`budgetOverrides.${level}.${scope}`, metrics).map(
            ([metric, value]) => `--budget-override=${level}.${scope}.${metric}=${value ?? "off"}`,
          ),
        ),
  );

/** @param {Request} request @param {Choice} parent The model of this Pi. */
export function startFlags(request, parent) {
  const chosen = [...modelFlags(request, parent), ...budgetFlags(request.budgetOverrides)];
  // What the user has picked in the dialog replaces what they typed before it.
  const isReplaced = (/** @type {string} */ typed) => chosen.some((flag) => flag.split("=")[0] === typed.split("=")[0]);
  const flags = [...(request.own?.flags ?? []).filter((typed) => !isReplaced(typed)), ...chosen];
  for (const [name, flag] of Object.entries(VALUES)) {
    flags.push(...[request[name] ?? []].flat().map((value) => `--${flag}=${value}`));
  }
  for (const [name, [on, off]] of Object.entries(SWITCHES)) {
    if (request[name] === undefined) continue;
    if (typeof request[name] !== "boolean") throw new Error(`${name} must be true or false.`);
    const flag = request[name] ? on : off;
    if (flag) flags.push(`--${flag}`);
  }
  for (const [name, flag] of Object.entries({ workerContext: "worker-context", workerSkills: "worker-skill" })) {
    for (const [role, values] of fields(name, request[name])) {
      flags.push(...[values].flat().map((value) => `--${flag}=${role}=${value}`));
    }
  }
  if (request.checks?.length === 0) flags.push("--no-checks");
  for (const { name, provider = "", model = "", thinking = "" } of request.own?.customRoles ?? []) {
    flags.push("--custom-role", name, provider, model, thinking);
  }
  return [...flags, ...(request.own?.writable ?? []).map((path) => `--writable=${path}`)];
}

/**
 * The request that typed flags stand for, so that the dialog can change them. It passes the rest on as they are.
 * @param {string[][]} flags Each name, then its values.
 */
export function fromFlags(flags) {
  const own = {
    customRoles: /** @type {Seat[]} */ ([]),
    writable: /** @type {string[]} */ ([]),
    flags: /** @type {string[]} */ ([]),
  };
  /** @type {Request} */
  const request = { own };
  for (const [flag, value, provider, model, thinking] of flags) {
    const [valued] = Object.entries(VALUES).find(([, name]) => name === flag) ?? [];
    const [switched, names] = Object.entries(SWITCHES).find(([, names]) => names.includes(flag)) ?? [];
    if (valued) request[valued] = LISTS.includes(valued) ? [request[valued] ?? [], value].flat() : value;
    else if (switched) request[switched] = names?.[0] === flag;
    else if (flag === "no-checks") request.checks = [];
    else if (flag === "writable") own.writable.push(value);
    else if (flag === "custom-role") own.customRoles.push({ name: value, provider, model, thinking });
    else own.flags.push(value === undefined ? `--${flag}` : `--${flag}=${value}`);
  }
  return request;
}

/** @param {Request} request */
export function startTexts(request) {
  const texts = Object.fromEntries(Object.entries(TEXTS).map(([name, flag]) => [flag, request[name]?.toString()]));
  const section = (/** @type {[string, unknown]} */ [name, value]) => {
    const heading = name.replace(/[A-Z]/g, (letter) => ` ${letter.toLowerCase()}`);
    const body = Array.isArray(value) ? value.map((item) => `- ${item}`).join("\n") : value;
    return body ? [`${heading}:\n${body}`] : [];
  };
  const { contextCapsule: capsule } = request;
  const background =
    typeof capsule === "string" ? capsule : fields("contextCapsule", capsule).flatMap(section).join("\n\n");
  return { ...texts, "context-capsule": background || undefined };
}
