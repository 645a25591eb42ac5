// Made by `npm run generate`.

/**
 * This interface was referenced by `Outputs`'s JSON-Schema
 * via the `definition` "TreeId".
 */
export type TreeId = string;
/**
 * Identifies a command, an assignment or a delivery, or serves as a token: 32 hexadecimal digits.
 *
 * This interface was referenced by `Outputs`'s JSON-Schema
 * via the `definition` "Id".
 */
export type Id = string;
/**
 * A built-in role's name, or `custom-` and a name of lowercase words joined by hyphens.
 *
 * This interface was referenced by `Outputs`'s JSON-Schema
 * via the `definition` "RoleId".
 */
export type RoleId = string;
/**
 * This interface was referenced by `Outputs`'s JSON-Schema
 * via the `definition` "Transport".
 */
export type Transport = "tui" | "rpc";
/**
 * This interface was referenced by `Outputs`'s JSON-Schema
 * via the `definition` "Reason".
 */
export type Reason =
  | "question"
  | "no_report"
  | "aborted"
  | "looping"
  | "dialog"
  | "repair_round_limit"
  | "no_progress"
  | "plan"
  | "concerns"
  | "changes_requested"
  | "check_broken"
  | "max_calls"
  | "max_tokens"
  | "max_cost"
  | "max_time"
  | "hard_budget"
  | "provider_auth"
  | "provider_rate_limit"
  | "provider_usage_limit"
  | "provider_unavailable"
  | "provider_rejected"
  | "worker_starting"
  | "worker_disconnected"
  | "worker_exited"
  | "worker_unreachable"
  | "worker_refused"
  | "worker_silent"
  | "pane_closed"
  | "model_unavailable"
  | "tree_keeps_changing"
  | "inspection_failed"
  | "delivery_unconfirmed"
  | "changed_since_approval"
  | "stopped"
  | "undone"
  | "undo_unfinished"
  | "no_process"
  | "broker_restarting"
  | "broker_unresponsive"
  | "broker_failed"
  | "disk_full"
  | "io_failed"
  | "state_damaged"
  | "text_damaged"
  | "format_unsupported"
  | "run_busy"
  | "runtime_dir_unsafe";
/**
 * This interface was referenced by `Outputs`'s JSON-Schema
 * via the `definition` "Flow".
 */
export type Flow = "single" | "phased";
/**
 * This interface was referenced by `Outputs`'s JSON-Schema
 * via the `definition` "NextCommand".
 */
export type NextCommand =
  | "accept"
  | "attach"
  | "batch"
  | "continue"
  | "diff"
  | "doctor"
  | "land"
  | "restart"
  | "resume"
  | "send"
  | "stop"
  | "undo"
  | "wait";
/**
 * A SHA-256 digest in hexadecimal.
 *
 * This interface was referenced by `Outputs`'s JSON-Schema
 * via the `definition` "Digest".
 */
export type Digest = string;
/**
 * This interface was referenced by `Outputs`'s JSON-Schema
 * via the `definition` "Stage".
 */
export type Stage =
  | ("prepared" | "planning" | "implementing" | "checking" | "advising" | "reviewing" | "ready" | "no_progress")
  | "preparing"
  | "plan_approval"
  | "following_up"
  | "reproducing"
  | "comparing"
  | "concerns"
  | "sealing"
  | "repair_limit"
  | "changes_requested";
/**
 * This interface was referenced by `Outputs`'s JSON-Schema
 * via the `definition` "State".
 */
export type State =
  | ("starting" | "active" | "ready" | "needs_attention" | "uncertain" | "interrupted" | "stopped" | "failed")
  | "recovering"
  | "stalled";
/**
 * Whether a role's turns from earlier assignments stay in its requests.
 *
 * This interface was referenced by `Outputs`'s JSON-Schema
 * via the `definition` "ContextMode".
 */
export type ContextMode = "prune" | "retain";
/**
 * This interface was referenced by `Outputs`'s JSON-Schema
 * via the `definition` "ConcernCode".
 */
export type ConcernCode =
  | (
      | "tests_weakened"
      | "tests_prove_nothing"
      | "checks_blind"
      | "untested_change"
      | "suspect_code"
      | "needs_ignored_files"
      | "specialist_finding"
      | "finding_reproduces"
      | "partly_reviewed"
      | "user_work_lost"
      | "wrote_outside"
      | "known_failures"
      | "history_changed"
      | "flaky_check"
      | "no_change"
    )
  | "altered_by_git"
  | "outside_tree";
/**
 * This interface was referenced by `Outputs`'s JSON-Schema
 * via the `definition` "Waiver".
 */
export type Waiver = "reviewer" | "operator";
/**
 * Whether the implementer and the checks are kept from writing to the user's checkout.
 *
 * This interface was referenced by `Outputs`'s JSON-Schema
 * via the `definition` "Confinement".
 */
export type Confinement = "confined" | "off" | "unavailable" | "in_place";
/**
 * The report contract of a specialist. Each has a built-in role of the same name.
 *
 * This interface was referenced by `Outputs`'s JSON-Schema
 * via the `definition` "Contract".
 */
export type Contract = "probe" | "playwright" | "django";
/**
 * What keeps a read-only shell from writing.
 *
 * This interface was referenced by `Outputs`'s JSON-Schema
 * via the `definition` "Protection".
 */
export type Protection = "landlock" | "seatbelt" | "none";
/**
 * This interface was referenced by `Outputs`'s JSON-Schema
 * via the `definition` "ReproductionState".
 */
export type ReproductionState = ("reproduced" | "mended") | "not_reproduced";
/**
 * What is known of a call's effects.
 *
 * This interface was referenced by `Outputs`'s JSON-Schema
 * via the `definition` "Disposition".
 */
export type Disposition = "confirmed_no_effects" | "settled" | "effect_indeterminate";
/**
 * This interface was referenced by `Outputs`'s JSON-Schema
 * via the `definition` "LintSeverity".
 */
export type LintSeverity = "error" | "warning" | "info";
/**
 * A standing agent's name, safe in a file name and as a tmux window's name.
 *
 * This interface was referenced by `Outputs`'s JSON-Schema
 * via the `definition` "AgentName".
 */
export type AgentName = string;
/**
 * This interface was referenced by `Outputs`'s JSON-Schema
 * via the `definition` "Thinking".
 */
export type Thinking = "off" | "minimal" | "low" | "medium" | "high" | "xhigh" | "max";
/**
 * This interface was referenced by `Outputs`'s JSON-Schema
 * via the `definition` "ErrorKind".
 */
export type ErrorKind = "external" | "refused";
/**
 * This interface was referenced by `Outputs`'s JSON-Schema
 * via the `definition` "PeerKind".
 */
export type PeerKind = "PEER_ACK" | "PEER_FINAL";
/**
 * This interface was referenced by `Outputs`'s JSON-Schema
 * via the `definition` "Admission".
 */
export type Admission = "transport_admitted" | "not_admitted" | "unproven";
/**
 * Identifies one visible launch.
 *
 * This interface was referenced by `Outputs`'s JSON-Schema
 * via the `definition` "RunId".
 */
export type RunId = string;
/**
 * This interface was referenced by `Outputs`'s JSON-Schema
 * via the `definition` "Terminal".
 */
export type Terminal = "tmux" | "ghostty";
/**
 * This interface was referenced by `Outputs`'s JSON-Schema
 * via the `definition` "Enforcement".
 */
export type Enforcement = "warn-only" | "hard";
/**
 * A run's name, safe as a tmux target and as a folder name.
 *
 * This interface was referenced by `Outputs`'s JSON-Schema
 * via the `definition` "SessionName".
 */
export type SessionName = string;
/**
 * Where an effective setting came from.
 *
 * This interface was referenced by `Outputs`'s JSON-Schema
 * via the `definition` "Origin".
 */
export type Origin =
  | "per-run"
  | "project-role"
  | "project"
  | "project-file"
  | "user-global-role"
  | "user-global"
  | "execution-profile"
  | "parent-pi"
  | "pi-settings"
  | "pi-saved-trust"
  | "budget-file"
  | "packaged-default";
/**
 * This interface was referenced by `Outputs`'s JSON-Schema
 * via the `definition` "WarningCode".
 */
export type WarningCode =
  | "settings_file_missing"
  | "role_not_on_team"
  | "budget_only_warns"
  | "model_unpriced"
  | "project_untrusted"
  | "large_untracked_files"
  | "project_ignored"
  | "no_checks"
  | "project_entry_not_applied"
  | "project_entry_folder_missing"
  | "not_confined"
  | "settings_unused"
  | "issue_closed"
  | "comments_left_out"
  | "commits_left_out";
/**
 * This interface was referenced by `Outputs`'s JSON-Schema
 * via the `definition` "TaskState".
 */
export type TaskState = "done" | "waiting" | "pending";
/**
 * This interface was referenced by `Outputs`'s JSON-Schema
 * via the `definition` "DoctorStatus".
 */
export type DoctorStatus = "ok" | "warn" | "fail";
/**
 * This interface was referenced by `Outputs`'s JSON-Schema
 * via the `definition` "Agent".
 */
export type Agent = "claude" | "codex" | "gemini" | "cursor" | "pi";
/**
 * This interface was referenced by `Outputs`'s JSON-Schema
 * via the `definition` "ListEntry".
 */
export type ListEntry = RunSummary | PredecessorSummary | UnreadableRun;
/**
 * Its entry in `list`.
 *
 * This interface was referenced by `Outputs`'s JSON-Schema
 * via the `definition` "PredecessorSummary".
 */
export type PredecessorSummary = PredecessorSummary1 & {
  /**
   * RFC 3339.
   */
  created_at: string;
  dashboard: PredecessorDashboard;
  durable_workers: boolean;
  paths: RunFolder;
  project: string;
  roles: RunRole[];
  run_id: string;
  running: boolean;
  session: string;
  transport: Transport;
  valid: true;
};
export type PredecessorSummary1 = Settings | PredecessorSettings;
/**
 * What an assignment asks for, and so the one kind of report that ends it.
 *
 * This interface was referenced by `Outputs`'s JSON-Schema
 * via the `definition` "Kind".
 */
export type Kind = "plan" | "implementation" | "review" | "probe" | "playwright" | "django";
/**
 * This interface was referenced by `Outputs`'s JSON-Schema
 * via the `definition` "Verdict".
 */
export type Verdict = "approved" | "changes_requested" | "pass" | "fail" | "advisory_approved" | "issues_found";
/**
 * This interface was referenced by `Outputs`'s JSON-Schema
 * via the `definition` "Severity".
 */
export type Severity = "critical" | "high" | "medium" | "low" | "info";
/**
 * When a working role sees a message: before its next model call, or when it is about to finish.
 *
 * This interface was referenced by `Outputs`'s JSON-Schema
 * via the `definition` "Delivery".
 */
export type Delivery = "steer" | "follow-up";
/**
 * This interface was referenced by `Outputs`'s JSON-Schema
 * via the `definition` "ListedRun".
 */
export type ListedRun = ListedRun1 & {
  /**
   * RFC 3339.
   */
  created_at: string;
  durable_workers: boolean;
  paths: RunFolder;
  project: string;
  roles: RunRole[];
  run_id: string;
  session: string;
  transport: Transport;
};
export type ListedRun1 = Settings | PredecessorSettings;
/**
 * This interface was referenced by `Outputs`'s JSON-Schema
 * via the `definition` "LatestRun".
 */
export type LatestRun = LatestRun1 & {
  /**
   * RFC 3339.
   */
  created_at: string;
  durable_workers: boolean;
  paths: RunFolder;
  project: string;
  roles: RunRole[];
  run_id: string;
  /**
   * How many later runs of this name cannot be read.
   */
  run_issue_count: number;
  runs_truncated: boolean;
  session: string;
  transport: Transport;
};
export type LatestRun1 = Settings | PredecessorSettings;
/**
 * This interface was referenced by `Outputs`'s JSON-Schema
 * via the `definition` "RunSnapshot".
 */
export type RunSnapshot = RunSnapshot1 & {
  api_version: string;
  coordination: string | null;
  /**
   * RFC 3339.
   */
  created_at: string;
  durable_workers: boolean;
  guardrails: Guardrails | null;
  host_adapter: HostAdapter;
  paths: RunFolder;
  project: string;
  roles: RoleSnapshot[];
  run_id: string;
  session: string;
  transport: Transport;
  usage: TotalUsage | null;
  workflow: AnyWorkflow | null;
};
export type RunSnapshot1 = Settings | PredecessorSettings;
/**
 * This interface was referenced by `Outputs`'s JSON-Schema
 * via the `definition` "AnyWorkflow".
 */
export type AnyWorkflow = Workflow | PredecessorWorkflow;

/**
 * The `data` that each command prints with --json, in an Envelope. Later releases add keys.
 */
export interface Outputs {
  _inbox: Inbox;
  _schemas: Schemas;
  _snapshot: TreeId;
  _typed: TypedStart;
  abort: Aborted;
  accept: Resumed;
  "agents ask": Dispatched | UnsettledAnswer;
  "agents compile": AgentCompiled;
  "agents dispatch": Dispatched;
  "agents lint": LintReport;
  "agents list": AgentList;
  "agents new": AgentCreated;
  "agents release": Released;
  "agents show": AgentDetails;
  "agents spawn": Spawned;
  "agents validate": AgentValidations;
  attach: Attached;
  batch: BatchSummary;
  check: CheckedChange;
  clean: Cleaned;
  completions: Completions;
  continue: Resumed;
  "controller attach": ControllerStatus;
  "controller start": ControllerStatus;
  "controller status": ControllerStatus;
  "controller stop": ControllerStatus;
  diff: Patch;
  doctor: Diagnosis;
  events: Events;
  init: Initialised;
  land: Landed | Resumed;
  list: RunList;
  logs: Logs;
  models: Models;
  report: RunReport | Briefing | SarifLog;
  restart: Restarted | Resumed;
  resume: Resumed;
  review: Reviewed | Started | Preview;
  "role add": PinnedRole;
  "role approve": PinnedRole;
  "role list": RoleList;
  "role remove": RegisteredRole;
  "role-registry": RoleRegistry;
  run: Preview | RunStatus;
  send: Answered | Sent;
  start: Started | Preview;
  status: RunStatus | PredecessorStatus;
  stop: Stopped;
  "supervisor capabilities": Capabilities;
  "supervisor command": CommandLookup;
  "supervisor events": EventsByRole;
  "supervisor runs": SessionRuns;
  "supervisor sessions": SessionList;
  "supervisor snapshot": RunSnapshot;
  "supervisor usage": UsagePage;
  "task add": TaskOutput;
  "task claim": TaskOutput;
  "task done": TaskOutput;
  "task list": TaskList;
  "task show": TaskDetails;
  undo: Undone;
  verify: Verification | Deletion;
  wait: RunStatus;
}
/**
 * This interface was referenced by `Outputs`'s JSON-Schema
 * via the `definition` "Inbox".
 */
export interface Inbox {
  /**
   * The folder to watch, if it could be made.
   */
  folder: string | null;
  messages: InboxMessage[];
  /**
   * How a launched agent addresses the session.
   */
  target: string;
}
/**
 * This interface was referenced by `Outputs`'s JSON-Schema
 * via the `definition` "InboxMessage".
 */
export interface InboxMessage {
  final: boolean;
  id: string;
  text: string;
}
/**
 * By file name.
 *
 * This interface was referenced by `Outputs`'s JSON-Schema
 * via the `definition` "Schemas".
 */
export interface Schemas {
  [k: string]: unknown;
}
/**
 * This interface was referenced by `Outputs`'s JSON-Schema
 * via the `definition` "TypedStart".
 */
export interface TypedStart {
  /**
   * Each flag's name without its dashes, then its values.
   */
  flags: string[][];
  task: string;
}
/**
 * What every accepted command answers.
 *
 * This interface was referenced by `Outputs`'s JSON-Schema
 * via the `definition` "Aborted".
 */
export interface Aborted {
  aborted: boolean;
  acknowledged: boolean;
  command_id: Id;
  command_status: string;
  /**
   * It was accepted before under this id, and was not repeated.
   */
  duplicate: boolean;
  event_sequence: null;
  role: RoleId;
  run_id: string;
  session: string;
  transport: Transport;
}
/**
 * A headless run is supervised by the command that sets it going, which then also gives its status.
 *
 * This interface was referenced by `Outputs`'s JSON-Schema
 * via the `definition` "Resumed".
 */
export interface Resumed {
  acknowledged: boolean;
  approval?: ApprovalState | null;
  broker?: Broker;
  /**
   * On the latest candidate.
   */
  checks?: CheckOutcome[];
  command_id: Id;
  command_status: string;
  concerns?: ConcernState[];
  confinement?: Confinement;
  /**
   * RFC 3339.
   */
  created_at?: string;
  /**
   * It was accepted before under this id, and was not repeated.
   */
  duplicate: boolean;
  evidence?: EvidenceState;
  execution_profile?: ExecutionProfile;
  /**
   * With `--from-pr`.
   */
  feedback?: TakenFeedback | null;
  /**
   * @maxItems 0
   */
  files?: [];
  headless?: boolean;
  limits?: Limits;
  orchestration_config?: ConfigFile;
  panes?: Pane[];
  paths?: RunPaths;
  project?: string;
  project_config?: ProjectConfig;
  protection?: Protection;
  reproductions?: ReproducerState[];
  role: RoleId;
  roles?: RoleWithState[];
  run_id: string;
  /**
   * Whether its supervisor is running.
   */
  running?: boolean;
  session: string;
  transport?: Transport;
  truncated?: Truncation;
  workspace?: RunWorkspace;
}
/**
 * This interface was referenced by `Outputs`'s JSON-Schema
 * via the `definition` "ApprovalState".
 */
export interface ApprovalState {
  /**
   * False outside git, where nothing ties the approval to the files.
   */
  bound: boolean;
  /**
   * Whether the files are still that tree; null if this command did not look.
   */
  current: boolean | null;
  /**
   * The commit that `land` made of it.
   */
  landed: string | null;
  receipt: string;
  round: number;
  tree: string | null;
}
/**
 * All of `broker` but its workflow.
 *
 * This interface was referenced by `Outputs`'s JSON-Schema
 * via the `definition` "Broker".
 */
export interface Broker {
  event_cursor: EventRange;
  guardrails: Guardrails;
  roles: RoleState[];
  specialist_activations: SpecialistActivation[];
  usage: TotalUsage;
  workflow: Workflow;
}
/**
 * The sequence numbers of the stored events.
 *
 * This interface was referenced by `Outputs`'s JSON-Schema
 * via the `definition` "EventRange".
 */
export interface EventRange {
  earliest_retained: number | null;
  latest: number;
}
/**
 * This interface was referenced by `Outputs`'s JSON-Schema
 * via the `definition` "Guardrails".
 */
export interface Guardrails {
  /**
   * `enforced` if a hard threshold pauses the run, or else `observational`.
   */
  mode: string;
  payload_bodies_included: boolean;
}
/**
 * What providers reported. Nothing is estimated.
 *
 * This interface was referenced by `Outputs`'s JSON-Schema
 * via the `definition` "RoleState".
 */
export interface RoleState {
  activity: string | null;
  activity_at: string | null;
  activity_sequence: number | null;
  actual_provider_usage_only: boolean;
  assignment: OpenAssignment | null;
  assignment_guardrails: ThresholdReached[];
  cache_read_tokens: number;
  cache_write_tokens: number;
  connected: boolean;
  context_percent: number | null;
  context_tokens: number | null;
  context_window: number | null;
  /**
   * In dollars.
   */
  cost_total: number | null;
  generation: number | null;
  input_tokens: number;
  latest_assignment_usage: AssignmentUsage | null;
  /**
   * The sum of input, output, cache read and cache write tokens.
   */
  operational_tokens: number;
  output_tokens: number;
  peak_context_tokens: number | null;
  provider_calls: number | null;
  /**
   * Part of the output; null until a provider reports it.
   */
  reasoning_tokens: number | null;
  role: RoleId;
  soft_budget_exceeded: boolean;
  state: string;
  total_tokens: number;
  updated_at: string;
}
/**
 * This interface was referenced by `Outputs`'s JSON-Schema
 * via the `definition` "OpenAssignment".
 */
export interface OpenAssignment {
  id: string;
  kind: string;
  round: number;
  state: string;
}
/**
 * This interface was referenced by `Outputs`'s JSON-Schema
 * via the `definition` "ThresholdReached".
 */
export interface ThresholdReached {
  level: string;
  metric: string;
  observed: number;
  scope?: string | null;
  threshold: number;
}
/**
 * What one finished assignment used.
 *
 * This interface was referenced by `Outputs`'s JSON-Schema
 * via the `definition` "AssignmentUsage".
 */
export interface AssignmentUsage {
  assignment_id: string;
  kind: string;
  round: number;
  usage: UsageFigures | null;
}
/**
 * What providers reported. Nothing is estimated.
 *
 * This interface was referenced by `Outputs`'s JSON-Schema
 * via the `definition` "UsageFigures".
 */
export interface UsageFigures {
  actual_provider_usage_only: boolean;
  cache_read_tokens: number;
  cache_write_tokens: number;
  context_percent: number | null;
  context_tokens: number | null;
  context_window: number | null;
  /**
   * In dollars.
   */
  cost_total: number | null;
  input_tokens: number;
  /**
   * The sum of input, output, cache read and cache write tokens.
   */
  operational_tokens: number;
  output_tokens: number;
  peak_context_tokens: number | null;
  provider_calls: number | null;
  /**
   * Part of the output; null until a provider reports it.
   */
  reasoning_tokens: number | null;
}
/**
 * This interface was referenced by `Outputs`'s JSON-Schema
 * via the `definition` "SpecialistActivation".
 */
export interface SpecialistActivation {
  decision: string;
  forced: boolean;
  role: string;
  round: number;
  rule_id: string;
}
/**
 * A whole run's usage, beside the token counts at which it warns.
 *
 * This interface was referenced by `Outputs`'s JSON-Schema
 * via the `definition` "TotalUsage".
 */
export interface TotalUsage {
  actual_provider_usage_only: boolean;
  cache_read_tokens: number;
  cache_write_tokens: number;
  context_percent: number | null;
  context_tokens: number | null;
  context_window: number | null;
  /**
   * In dollars.
   */
  cost_total: number | null;
  input_tokens: number;
  /**
   * The sum of input, output, cache read and cache write tokens.
   */
  operational_tokens: number;
  output_tokens: number;
  peak_context_tokens: number | null;
  provider_calls: number | null;
  /**
   * Part of the output; null until a provider reports it.
   */
  reasoning_tokens: number | null;
  soft_role_tokens: number | null;
  soft_total_budget_exceeded: boolean;
  soft_total_tokens: number | null;
  total_tokens: number;
  /**
   * The time in which the run was moving.
   */
  working_seconds?: number | null;
}
/**
 * Where a run stands, why, and what to type.
 *
 * This interface was referenced by `Outputs`'s JSON-Schema
 * via the `definition` "Workflow".
 */
export interface Workflow {
  continuation: Continuation;
  /**
   * A sentence. It quotes no user or model.
   */
  explanation: string;
  forced_specialists: RoleId[];
  implementation_flow: Flow;
  /**
   * For a person to type.
   */
  next: string | null;
  /**
   * The next command in parts, for a program.
   */
  next_command: Next | null;
  open_findings: number;
  /**
   * Names the approval, pause or question that the run rests on, for as long as that lasts.
   */
  outcome_id: Digest | null;
  reason: Reason | null;
  round: number;
  stage: Stage;
  state: State;
  updated_at: string;
  waiting_role: RoleId | null;
  /**
   * When it will try its provider again by itself. RFC 3339.
   */
  waits_until: string | null;
  worker_context_policy: ContextPolicy;
}
/**
 * This interface was referenced by `Outputs`'s JSON-Schema
 * via the `definition` "Continuation".
 */
export interface Continuation {
  /**
   * Null lifts the cap.
   */
  max_repair_rounds: number | null;
  pause_reason: Reason | null;
  /**
   * The round that waits for `continue`.
   */
  pending_repair_round: number | null;
  repair_rounds_admitted: number;
  version: number;
}
/**
 * A command of ours. It is part of the output, so its field names are released.
 *
 * This interface was referenced by `Outputs`'s JSON-Schema
 * via the `definition` "Next".
 */
export interface Next {
  /**
   * What follows the command, one argument each, without `choice`.
   */
  args: string[];
  /**
   * The last option, whose value is for a person to choose.
   */
  choice: Choice | null;
  command: NextCommand;
}
/**
 * This interface was referenced by `Outputs`'s JSON-Schema
 * via the `definition` "Choice".
 */
export interface Choice {
  flag: string;
  /**
   * Absent where we have nothing to propose, as for the answer to a question.
   */
  proposed: string | null;
}
/**
 * This interface was referenced by `Outputs`'s JSON-Schema
 * via the `definition` "ContextPolicy".
 */
export interface ContextPolicy {
  overrides: {
    [k: string]: ContextMode;
  };
  version: number;
}
/**
 * This interface was referenced by `Outputs`'s JSON-Schema
 * via the `definition` "CheckOutcome".
 */
export interface CheckOutcome {
  /**
   * The base's counts; absent also if the base was not tried.
   */
  base_counts?: Counts | null;
  command: string;
  /**
   * Absent if no runner was heard.
   */
  counts?: Counts | null;
  /**
   * Null if it was killed at its time limit.
   */
  exit: number | null;
  millis: number;
  passed: boolean;
}
/**
 * The counts of a runner's tests. These keys are stored, and printed.
 *
 * This interface was referenced by `Outputs`'s JSON-Schema
 * via the `definition` "Counts".
 */
export interface Counts {
  failed: number;
  passed: number;
  skipped: number;
}
/**
 * A fact that the engine saw. `report` has its paths, test names and reason.
 *
 * This interface was referenced by `Outputs`'s JSON-Schema
 * via the `definition` "ConcernState".
 */
export interface ConcernState {
  /**
   * Whether it needs a waiver; false for one that is only shown.
   */
  blocking: boolean;
  code: ConcernCode;
  id: string;
  waived_by: Waiver | null;
}
/**
 * This interface was referenced by `Outputs`'s JSON-Schema
 * via the `definition` "EvidenceState".
 */
export interface EvidenceState {
  /**
   * Whether the change's tests were seen to fail without its code; null if that was not established.
   */
  tests_detect_change: boolean | null;
}
/**
 * This interface was referenced by `Outputs`'s JSON-Schema
 * via the `definition` "ExecutionProfile".
 */
export interface ExecutionProfile {
  kind: string;
  name: string;
  source: string;
}
/**
 * What `resume --from-pr` took of a pull request.
 *
 * This interface was referenced by `Outputs`'s JSON-Schema
 * via the `definition` "TakenFeedback".
 */
export interface TakenFeedback {
  /**
   * Reviews, and comments on the whole.
   */
  comments: number;
  /**
   * What did not fit in this round, and waits for the next.
   */
  deferred: number;
  failed_checks: number;
  /**
   * Comments by neither its author nor anybody who may write to the repository.
   */
  left_out: number;
  pending_checks: number;
  threads: number;
  url: string;
}
/**
 * The `--max-*` ceilings on a whole run. They are hard whatever the policy's enforcement.
 *
 * This interface was referenced by `Outputs`'s JSON-Schema
 * via the `definition` "Limits".
 */
export interface Limits {
  max_calls: number | null;
  max_cost: number | null;
  max_repair_rounds: number | null;
  /**
   * Counts only the time in which the run was moving.
   */
  max_seconds: number | null;
  max_tokens: number | null;
}
/**
 * This interface was referenced by `Outputs`'s JSON-Schema
 * via the `definition` "ConfigFile".
 */
export interface ConfigFile {
  path: string;
  version: number;
}
/**
 * This interface was referenced by `Outputs`'s JSON-Schema
 * via the `definition` "Pane".
 */
export interface Pane {
  command: string;
  dead: boolean;
  id: string;
  index: number;
  pid: number;
  role: string;
  title: string;
  window: string;
}
/**
 * This interface was referenced by `Outputs`'s JSON-Schema
 * via the `definition` "RunPaths".
 */
export interface RunPaths {
  /**
   * The run's folder.
   */
  coordination: string;
  observer_socket: string | null;
}
/**
 * What the project's entry in the configuration chose, if it has one.
 *
 * This interface was referenced by `Outputs`'s JSON-Schema
 * via the `definition` "ProjectConfig".
 */
export interface ProjectConfig {
  directory: string | null;
  implementation_flow: Flow | null;
  matched: boolean;
  model_defaults: boolean;
  profile: string | null;
  role_overrides: RoleId[];
  specialists: Contract[] | null;
  workspace_capsule: boolean | null;
}
/**
 * What became of a finding's reproducer. `report` has its command and output.
 *
 * This interface was referenced by `Outputs`'s JSON-Schema
 * via the `definition` "ReproducerState".
 */
export interface ReproducerState {
  /**
   * The finding's.
   */
  id: string;
  state: ReproductionState;
}
/**
 * A member of a team.
 *
 * This interface was referenced by `Outputs`'s JSON-Schema
 * via the `definition` "RoleWithState".
 */
export interface RoleWithState {
  activation_source?: string;
  activation_state?: string;
  /**
   * Null only in a run of the predecessor's that had no broker.
   */
  broker_state: RoleState | null;
  model: string;
  name: RoleId;
  pane_id: string | null;
  /**
   * Empty, like `model`, where Pi is left to pick.
   */
  provider: string;
  resource_verification?: string;
  selection_source?: string | null;
  specialist_contract?: string;
  thinking: string;
  thinking_source?: string | null;
  tool_policy: string;
  transport: Transport;
}
/**
 * This interface was referenced by `Outputs`'s JSON-Schema
 * via the `definition` "Truncation".
 */
export interface Truncation {
  files: boolean;
  panes: boolean;
}
/**
 * Where the workers work.
 *
 * This interface was referenced by `Outputs`'s JSON-Schema
 * via the `definition` "RunWorkspace".
 */
export interface RunWorkspace {
  /**
   * Their current directory: the project, or its twin in the run's own worktree.
   */
  directory: string;
  /**
   * Null outside git.
   */
  repository: RunRepository | null;
}
/**
 * This interface was referenced by `Outputs`'s JSON-Schema
 * via the `definition` "RunRepository".
 */
export interface RunRepository {
  /**
   * The commit at the start.
   */
  head: string | null;
  /**
   * The top of the user's checkout.
   */
  origin: string;
  /**
   * The top of the checkout that the run writes to.
   */
  root: string;
  worktree_branch: string | null;
}
/**
 * This interface was referenced by `Outputs`'s JSON-Schema
 * via the `definition` "Dispatched".
 */
export interface Dispatched {
  agent: string;
  attemptIndex: number;
  effectDisposition: Disposition;
  evidenceId: number | null;
  output: string;
  outputPath: string;
  receiptPath: string;
  receiptSha256: Digest;
  task: number;
  usage: Spent;
}
/**
 * This interface was referenced by `Outputs`'s JSON-Schema
 * via the `definition` "Spent".
 */
export interface Spent {
  cacheRead: number;
  cacheWrite: number;
  cost: number;
  input: number;
  output: number;
  turns: number;
}
/**
 * The repository changed meanwhile, so the receipt does not vouch for it.
 *
 * This interface was referenced by `Outputs`'s JSON-Schema
 * via the `definition` "UnsettledAnswer".
 */
export interface UnsettledAnswer {
  agent: string;
  output: string;
  task: number;
  warning: string;
}
/**
 * This interface was referenced by `Outputs`'s JSON-Schema
 * via the `definition` "AgentCompiled".
 */
export interface AgentCompiled {
  changed: boolean;
  path: string;
}
/**
 * This interface was referenced by `Outputs`'s JSON-Schema
 * via the `definition` "LintReport".
 */
export interface LintReport {
  authorityEffect: string;
  collisions: Collision[];
  diagnostics: Diagnostic[];
  kind: string;
  observedAt: string;
  policy: LintPolicy;
  profileSource: LintedProfiles | null;
  reportSha256: Digest;
  repositories: LintedRepository[];
  roots: string[];
  schema: string;
  stateSha256: Digest;
  summary: LintSummary;
}
/**
 * This interface was referenced by `Outputs`'s JSON-Schema
 * via the `definition` "Collision".
 */
export interface Collision {
  kind: string;
  normalizedValue: string;
  repositories: string[];
}
/**
 * The fields are in the order that diagnostics sort by.
 *
 * This interface was referenced by `Outputs`'s JSON-Schema
 * via the `definition` "Diagnostic".
 */
export interface Diagnostic {
  code: string;
  hint: string;
  message: string;
  path?: string | null;
  repo: string;
  severity: LintSeverity;
}
/**
 * This interface was referenced by `Outputs`'s JSON-Schema
 * via the `definition` "LintPolicy".
 */
export interface LintPolicy {
  dispatchPosture: string;
  lifecycleAuthority: string;
  staleAfterDays: number;
}
/**
 * This interface was referenced by `Outputs`'s JSON-Schema
 * via the `definition` "LintedProfiles".
 */
export interface LintedProfiles {
  blobOid?: string | null;
  commit?: string | null;
  committedSha256?: Digest | null;
  path: string;
  rawSha256: Digest;
  schema: string;
  status: string;
}
/**
 * This interface was referenced by `Outputs`'s JSON-Schema
 * via the `definition` "LintedRepository".
 */
export interface LintedRepository {
  diagnostics: Diagnostic[];
  lifecycle: Lifecycle;
  manifest: LintedManifest;
  profile?: LintedProfile | null;
  prompt: LintedPrompt;
  repo: string;
  repoName: string;
  revision: LintedRevision;
  template: LintedTemplate;
}
/**
 * This interface was referenced by `Outputs`'s JSON-Schema
 * via the `definition` "Lifecycle".
 */
export interface Lifecycle {
  authorityEffect: string;
  latestActivityAt?: string | null;
  signal: string;
}
/**
 * This interface was referenced by `Outputs`'s JSON-Schema
 * via the `definition` "LintedManifest".
 */
export interface LintedManifest {
  blobOid?: string | null;
  creationTask?: string | null;
  name?: string | null;
  present: boolean;
  role?: string | null;
  schema?: string | null;
  sha256?: Digest | null;
}
/**
 * This interface was referenced by `Outputs`'s JSON-Schema
 * via the `definition` "LintedProfile".
 */
export interface LintedProfile {
  requested?: string | null;
  resolved?: string | null;
  status: string;
}
/**
 * This interface was referenced by `Outputs`'s JSON-Schema
 * via the `definition` "LintedPrompt".
 */
export interface LintedPrompt {
  actualSha256?: Digest | null;
  compilerContract: string;
  inputSha256?: Digest | null;
  status: string;
}
/**
 * One look at a checkout.
 *
 * This interface was referenced by `Outputs`'s JSON-Schema
 * via the `definition` "LintedRevision".
 */
export interface LintedRevision {
  commit?: string;
  snapshotSha256?: Digest | null;
  status: string;
  statusSha256?: Digest;
  treeOid?: string;
}
/**
 * This interface was referenced by `Outputs`'s JSON-Schema
 * via the `definition` "LintedTemplate".
 */
export interface LintedTemplate {
  answersSha256?: Digest | null;
  mode: string;
  ownershipSha256?: Digest | null;
  provenanceStatus: string;
  sourcePath?: string | null;
  sourceRevision?: string | null;
  sourceTreeOid?: string | null;
}
/**
 * This interface was referenced by `Outputs`'s JSON-Schema
 * via the `definition` "LintSummary".
 */
export interface LintSummary {
  candidateRepositories: number;
  errors: number;
  includedRepositories: number;
  infos: number;
  manifests: number;
  omittedRepositories: number;
  recentActivitySignals: number;
  staleCandidateSignals: number;
  status: string;
  unknownLifecycleSignals: number;
  warnings: number;
}
/**
 * This interface was referenced by `Outputs`'s JSON-Schema
 * via the `definition` "AgentList".
 */
export interface AgentList {
  agents: StandingAgent[];
  broken: BrokenAgent[];
  /**
   * The agents as a table.
   */
  listing: string;
}
/**
 * This interface was referenced by `Outputs`'s JSON-Schema
 * via the `definition` "StandingAgent".
 */
export interface StandingAgent {
  activities: string[];
  creation_task: string | null;
  display_name: string | null;
  extensions: string[];
  extra_skills: string[];
  /**
   * Keys that this version does not know, as dotted paths.
   */
  ignored_keys: string[];
  /**
   * `None` inherits the caller's.
   */
  model: string | null;
  name: AgentName;
  path: string;
  profile: string | null;
  role: string | null;
  scope: AgentScope;
  system_prompt_file: string;
  thinking: Thinking;
  tools: string[];
  version: string | null;
}
/**
 * This interface was referenced by `Outputs`'s JSON-Schema
 * via the `definition` "AgentScope".
 */
export interface AgentScope {
  forbidden: string[];
  note: string | null;
  repos: string[];
}
/**
 * This interface was referenced by `Outputs`'s JSON-Schema
 * via the `definition` "BrokenAgent".
 */
export interface BrokenAgent {
  /**
   * Its name, or else its folder's.
   */
  agent: string;
  error: Error;
  path: string;
}
/**
 * This interface was referenced by `Outputs`'s JSON-Schema
 * via the `definition` "Error".
 */
export interface Error {
  code: string;
  /**
   * Further keys for the JSON envelope's `error`.
   */
  details?: {
    [k: string]: unknown;
  } | null;
  hint: string;
  kind: ErrorKind;
  message: string;
}
/**
 * This interface was referenced by `Outputs`'s JSON-Schema
 * via the `definition` "AgentCreated".
 */
export interface AgentCreated {
  commit: string;
  /**
   * Whether a root finds it.
   */
  discovered: boolean;
  name: AgentName;
  path: string;
}
/**
 * This interface was referenced by `Outputs`'s JSON-Schema
 * via the `definition` "Released".
 */
export interface Released {
  agent: string;
  releasePath: string;
  /**
   * Null if the reservation could not be read.
   */
  runId: string | null;
  task: number;
}
/**
 * A record may be damaged, and then what it should have said is null or left out.
 *
 * This interface was referenced by `Outputs`'s JSON-Schema
 * via the `definition` "AgentDetails".
 */
export interface AgentDetails {
  agent: StandingAgent;
  dispatches: PastDispatch[];
  launches: PastLaunch[];
  releases: PairRecord[];
  reservations: PairRecord[];
  /**
   * Null if something that the agent names cannot be found.
   */
  resolved: ResolvedAgent | null;
}
/**
 * This interface was referenced by `Outputs`'s JSON-Schema
 * via the `definition` "PastDispatch".
 */
export interface PastDispatch {
  attemptIndex: number;
  outputPath: string | null;
  receiptPath: string | null;
  /**
   * `settled`, `not_settled`, `corrupt`, `running` or `no_receipt`.
   */
  state: string;
  task: number;
}
/**
 * This interface was referenced by `Outputs`'s JSON-Schema
 * via the `definition` "PastLaunch".
 */
export interface PastLaunch {
  evidence: SentMessage[];
  receipt: LaunchClaims;
  runId: string | null;
  task: number | null;
}
/**
 * This interface was referenced by `Outputs`'s JSON-Schema
 * via the `definition` "SentMessage".
 */
export interface SentMessage {
  delivered: boolean;
  kind: PeerKind;
  parentPeerTarget: string;
  recordedAt: string;
  text: string;
}
/**
 * This interface was referenced by `Outputs`'s JSON-Schema
 * via the `definition` "LaunchClaims".
 */
export interface LaunchClaims {
  ack: string | null;
  admission: string | null;
  intact: boolean;
  path: string;
  sessionStarted: string | null;
  taskCompletion: string | null;
}
/**
 * A reservation or a release.
 *
 * This interface was referenced by `Outputs`'s JSON-Schema
 * via the `definition` "PairRecord".
 */
export interface PairRecord {
  intact: boolean;
  path: string;
  reason?: string | null;
  recordedAt?: string | null;
  releasedBy?: string | null;
  runId?: string | null;
  task: number | null;
}
/**
 * This interface was referenced by `Outputs`'s JSON-Schema
 * via the `definition` "ResolvedAgent".
 */
export interface ResolvedAgent {
  activities: string[];
  extensions: string[];
  /**
   * The profile's current name.
   */
  profile: string | null;
  skills: AgentSkill[];
  system_prompt: string;
}
/**
 * This interface was referenced by `Outputs`'s JSON-Schema
 * via the `definition` "AgentSkill".
 */
export interface AgentSkill {
  name: string;
  path: string;
}
/**
 * This interface was referenced by `Outputs`'s JSON-Schema
 * via the `definition` "Spawned".
 */
export interface Spawned {
  admission: Admission;
  agent: string;
  effectDisposition: Disposition;
  receiptPath: string;
  receiptSha256: Digest;
  runId: RunId;
  /**
   * The tmux window, as a target.
   */
  target: string | null;
  task: number;
  terminal: Terminal;
}
/**
 * This interface was referenced by `Outputs`'s JSON-Schema
 * via the `definition` "AgentValidations".
 */
export interface AgentValidations {
  results: AgentValidation[];
}
/**
 * This interface was referenced by `Outputs`'s JSON-Schema
 * via the `definition` "AgentValidation".
 */
export interface AgentValidation {
  agent: string;
  code?: string | null;
  error?: string | null;
  ok: boolean;
}
/**
 * This interface was referenced by `Outputs`'s JSON-Schema
 * via the `definition` "Attached".
 */
export interface Attached {
  attached: boolean;
  session: string;
}
/**
 * This interface was referenced by `Outputs`'s JSON-Schema
 * via the `definition` "BatchSummary".
 */
export interface BatchSummary {
  /**
   * Null for `--land` on a detached `HEAD`.
   */
  branch: string | null;
  list: string;
  /**
   * What the list's writer may not expect of how it was read.
   */
  notes: string[];
  /**
   * In a dry run: what each run would start from.
   */
  plan?: Preview | null;
  /**
   * Null without `--pr`.
   */
  pull_request: PullRequest | null;
  spent: Spending;
  /**
   * The open tasks of the list, or of this shard.
   */
  tasks: BatchTask[];
  /**
   * How many the list marks as done.
   */
  ticked: number;
}
/**
 * A run's plan.
 *
 * This interface was referenced by `Outputs`'s JSON-Schema
 * via the `definition` "Preview".
 */
export interface Preview {
  allow_known_failures: boolean;
  approve_plan: boolean;
  backup_model: string | null;
  budget_policy: BudgetPolicy;
  /**
   * For a review: a sentence on what it looks at.
   */
  change_summary?: string | null;
  check_seconds: number;
  checks: string[];
  confine: boolean;
  confinement: Confinement;
  context_capsule: ContextCapsuleSize;
  continuation_policy: RepairPolicy;
  coordination_protocol: CoordinationProtocol;
  custom_role_selection?: CustomRoleSelection | null;
  dry_run: boolean;
  execution_profile: ExecutionProfile;
  experiment_seconds: number | null;
  experiments: boolean;
  forced_specialists: RoleId[];
  headless: boolean;
  hooks: boolean;
  implementation_flow: Flow;
  issue?: Issue | null;
  junit: string | null;
  limits: Ceilings;
  monitor: Monitor;
  notify: string | null;
  orchestration_config: ConfigFile;
  pass_env: string[];
  paths: PreviewPaths;
  project: string;
  project_config: ProjectConfig;
  protection: Protection;
  roles: PlannedRole[];
  session: SessionName;
  setup: string | null;
  signoff: boolean;
  silence_seconds: number;
  sources: Origins;
  state_retained_on_stop: boolean;
  strict: boolean;
  /**
   * Lines that fit a small dialog.
   */
  summary: string[];
  test_paths: string[];
  transport: Transport;
  trust: Trust;
  wait_for_limits_seconds: number | null;
  /**
   * Each warning with its code.
   */
  warning_details: Warning[];
  warnings: string[];
  worker_context_policy: ContextPolicy;
  worker_resources: WorkerResources;
  workspace_capsule: WorkspaceCapsuleSize;
  worktree: boolean;
  writable: string[];
}
/**
 * This interface was referenced by `Outputs`'s JSON-Schema
 * via the `definition` "BudgetPolicy".
 */
export interface BudgetPolicy {
  enforcement: Enforcement;
  hard: {
    assignment?: {
      cache_read_tokens?: number;
      cache_write_tokens?: number;
      context_percent?: number;
      context_tokens?: number;
      cost_total?: number;
      input_tokens?: number;
      operational_tokens?: number;
      output_tokens?: number;
      provider_calls?: number;
      reasoning_tokens?: number;
    };
    role?: {
      cache_read_tokens?: number;
      cache_write_tokens?: number;
      context_percent?: number;
      context_tokens?: number;
      cost_total?: number;
      input_tokens?: number;
      operational_tokens?: number;
      output_tokens?: number;
      provider_calls?: number;
      reasoning_tokens?: number;
    };
    run?: {
      cache_read_tokens?: number;
      cache_write_tokens?: number;
      context_percent?: number;
      context_tokens?: number;
      cost_total?: number;
      input_tokens?: number;
      operational_tokens?: number;
      output_tokens?: number;
      provider_calls?: number;
      reasoning_tokens?: number;
    };
  };
  version: number;
  warning: {
    assignment?: {
      cache_read_tokens?: number;
      cache_write_tokens?: number;
      context_percent?: number;
      context_tokens?: number;
      cost_total?: number;
      input_tokens?: number;
      operational_tokens?: number;
      output_tokens?: number;
      provider_calls?: number;
      reasoning_tokens?: number;
    };
    role?: {
      cache_read_tokens?: number;
      cache_write_tokens?: number;
      context_percent?: number;
      context_tokens?: number;
      cost_total?: number;
      input_tokens?: number;
      operational_tokens?: number;
      output_tokens?: number;
      provider_calls?: number;
      reasoning_tokens?: number;
    };
    run?: {
      cache_read_tokens?: number;
      cache_write_tokens?: number;
      context_percent?: number;
      context_tokens?: number;
      cost_total?: number;
      input_tokens?: number;
      operational_tokens?: number;
      output_tokens?: number;
      provider_calls?: number;
      reasoning_tokens?: number;
    };
  };
}
/**
 * This interface was referenced by `Outputs`'s JSON-Schema
 * via the `definition` "ContextCapsuleSize".
 */
export interface ContextCapsuleSize {
  chars: number;
  present: boolean;
}
/**
 * This interface was referenced by `Outputs`'s JSON-Schema
 * via the `definition` "RepairPolicy".
 */
export interface RepairPolicy {
  /**
   * Null lifts the cap.
   */
  max_repair_rounds: number | null;
  version: number;
}
/**
 * This interface was referenced by `Outputs`'s JSON-Schema
 * via the `definition` "CoordinationProtocol".
 */
export interface CoordinationProtocol {
  name: string;
  payload_files: boolean;
  polling: boolean;
  version: number;
}
/**
 * This interface was referenced by `Outputs`'s JSON-Schema
 * via the `definition` "CustomRoleSelection".
 */
export interface CustomRoleSelection {
  launch_supported: boolean;
  models: string;
  resource_verification: string;
  roles: {
    [k: string]: SelectedRole;
  };
  skills: {
    [k: string]: SelectedSkills;
  };
}
/**
 * This interface was referenced by `Outputs`'s JSON-Schema
 * via the `definition` "SelectedRole".
 */
export interface SelectedRole {
  activation_source: string;
  selection_source: string;
  state: string;
  thinking_source: string;
}
/**
 * This interface was referenced by `Outputs`'s JSON-Schema
 * via the `definition` "SelectedSkills".
 */
export interface SelectedSkills {
  count: number;
  source: string;
}
/**
 * What was read of an issue.
 *
 * This interface was referenced by `Outputs`'s JSON-Schema
 * via the `definition` "Issue".
 */
export interface Issue {
  /**
   * The oldest, for which there was no room.
   */
  comments_cut: number;
  /**
   * By neither its author nor anybody who may write to the repository.
   */
  comments_left_out: number;
  comments_taken: number;
  is_open: boolean;
  /**
   * What the team is told. It is printed only in a dry run.
   */
  task?: string;
  url: string;
}
/**
 * The `--max-*` ceilings on a whole run. They are hard whatever the policy's enforcement.
 *
 * This interface was referenced by `Outputs`'s JSON-Schema
 * via the `definition` "Ceilings".
 */
export interface Ceilings {
  max_calls: number | null;
  max_cost: number | null;
  /**
   * Counts only the time in which the run was moving.
   */
  max_seconds: number | null;
  max_tokens: number | null;
}
/**
 * This interface was referenced by `Outputs`'s JSON-Schema
 * via the `definition` "Monitor".
 */
export interface Monitor {
  kind: string;
}
/**
 * This interface was referenced by `Outputs`'s JSON-Schema
 * via the `definition` "PreviewPaths".
 */
export interface PreviewPaths {
  /**
   * The run's folder; null in a dry run.
   */
  coordination: string | null;
  observer_socket: string | null;
  state_root: string;
}
/**
 * A member of a team.
 *
 * This interface was referenced by `Outputs`'s JSON-Schema
 * via the `definition` "PlannedRole".
 */
export interface PlannedRole {
  activation_source?: string;
  activation_state?: string;
  model: string;
  name: RoleId;
  /**
   * Empty, like `model`, where Pi is left to pick.
   */
  provider: string;
  resource_verification?: string;
  selection_source?: string | null;
  specialist_contract?: string;
  thinking: string;
  thinking_source?: string | null;
  tool_policy: string;
  transport: Transport;
}
/**
 * Where each effective setting came from, by the setting's name.
 *
 * This interface was referenced by `Outputs`'s JSON-Schema
 * via the `definition` "Origins".
 */
export interface Origins {
  [k: string]: Origin;
}
/**
 * This interface was referenced by `Outputs`'s JSON-Schema
 * via the `definition` "Trust".
 */
export interface Trust {
  /**
   * `--approve-project` was given.
   */
  child_bypass: boolean;
  policy: string;
  project_trusted: boolean;
}
/**
 * Something that does not stop a run, but may not be what the user meant.
 *
 * This interface was referenced by `Outputs`'s JSON-Schema
 * via the `definition` "Warning".
 */
export interface Warning {
  code: WarningCode;
  message: string;
}
/**
 * This interface was referenced by `Outputs`'s JSON-Schema
 * via the `definition` "WorkerResources".
 */
export interface WorkerResources {
  /**
   * Whether the implementer is offered the skills that Pi finds. No other role is.
   */
  skill_discovery: boolean;
  /**
   * The built-in roles' skills.
   */
  skills: {
    [k: string]: string[];
  };
}
/**
 * This interface was referenced by `Outputs`'s JSON-Schema
 * via the `definition` "WorkspaceCapsuleSize".
 */
export interface WorkspaceCapsuleSize {
  bytes: number;
  digest: Digest | null;
  enabled: boolean;
  instruction_count: number;
  marker_count: number;
  relevant_path_count: number;
  schema_version: number | null;
  validation: string;
}
/**
 * How far a pull request got.
 *
 * This interface was referenced by `Outputs`'s JSON-Schema
 * via the `definition` "PullRequest".
 */
export interface PullRequest {
  /**
   * The user's own commits that the remote lacked, each as its id and its subject.
   */
  other_commits: string[];
  pushed: boolean;
  remote: string;
  /**
   * It was open already, and has the new body.
   */
  updated: boolean;
  /**
   * Null if it could not be opened.
   */
  url: string | null;
}
/**
 * The totals that a person reads.
 *
 * This interface was referenced by `Outputs`'s JSON-Schema
 * via the `definition` "Spending".
 */
export interface Spending {
  calls: number;
  /**
   * In dollars, as the providers reported it.
   */
  cost: number;
  /**
   * Input, output and cache.
   */
  tokens: number;
}
/**
 * This interface was referenced by `Outputs`'s JSON-Schema
 * via the `definition` "BatchTask".
 */
export interface BatchTask {
  /**
   * Whether any check was run on it. Null unless it is done.
   */
  checked: boolean | null;
  /**
   * Null unless it is done and changed a file.
   */
  commit: string | null;
  /**
   * The codes of those that it was approved with.
   */
  concerns: string[];
  hint: string | null;
  /**
   * Its worktree, if it is done and that holds work which has not landed.
   */
  kept_worktree: string | null;
  message: string | null;
  number: number;
  /**
   * Why it waits: a run's reason, or an error's code.
   */
  reason: string | null;
  /**
   * The folder with the files that it left outside its commit, and that may be somebody's work.
   */
  rescued: string | null;
  session: SessionName | null;
  /**
   * Its line, or its file.
   */
  source: string;
  spent: Spending;
  state: TaskState;
  /**
   * In a dry run: its title and its detail.
   */
  text?: string | null;
  title: string;
  /**
   * Its question or its error if it waits, and its account if it is done with no change.
   */
  words: string | null;
}
/**
 * This interface was referenced by `Outputs`'s JSON-Schema
 * via the `definition` "CheckedChange".
 */
export interface CheckedChange {
  change: ChosenChange;
  checks: CheckOutcome[];
  /**
   * The screen, for a narrow dialog.
   */
  closing: string;
  concerns: FullConcern[];
  /**
   * Sentences on the ignored files that the copy got and lacked.
   */
  copies: string[];
  evidence: EvidenceState;
  /**
   * Whether the tests notice each changed function being emptied; null if there is none, or that was not asked.
   */
  functions: EmptiedFunctions | null;
  markdown: string;
  /**
   * What the experiments left open, and why.
   */
  not_established: string[];
  /**
   * Whether the checks pass and no concern needs an answer.
   */
  passed: boolean;
  /**
   * Whether the checks are those that `init` would propose, since none was set.
   */
  proposed: boolean;
  /**
   * The tree that was checked.
   */
  tree: string;
}
/**
 * What a review or a check looks at.
 *
 * This interface was referenced by `Outputs`'s JSON-Schema
 * via the `definition` "ChosenChange".
 */
export interface ChosenChange {
  /**
   * The commit that it is measured from; null if it begins the history.
   */
  base: string | null;
  files: number;
  /**
   * One sentence.
   */
  summary: string;
  /**
   * Its latest commit; null before the repository's first.
   */
  tip: string | null;
  /**
   * Whether it has uncommitted work on top of `tip`.
   */
  uncommitted: boolean;
}
/**
 * A concern with its texts, as reports and receipts give it.
 *
 * This interface was referenced by `Outputs`'s JSON-Schema
 * via the `definition` "FullConcern".
 */
export interface FullConcern {
  /**
   * Whether it needs a waiver; false for one that is only shown.
   */
  blocking: boolean;
  code: ConcernCode;
  id: string;
  paths: string[];
  /**
   * Why it was waived.
   */
  reason: string | null;
  summary: string;
  tests: string[];
  waived_by: Waiver | null;
}
/**
 * The changed functions that have behaviour to test. These keys are stored, and printed.
 *
 * This interface was referenced by `Outputs`'s JSON-Schema
 * via the `definition` "EmptiedFunctions".
 */
export interface EmptiedFunctions {
  changed: number;
  /**
   * With one of these emptied, a check fails.
   */
  noticed: number;
  /**
   * Emptied, these do not compile or do not come to the tests, which shows nothing.
   */
  unclear: number;
  /**
   * With these emptied, none does.
   */
  unnoticed: FunctionPlace[];
  untried: number;
  /**
   * Completes "They were not tried: …".
   */
  why_untried: string | null;
}
/**
 * This interface was referenced by `Outputs`'s JSON-Schema
 * via the `definition` "FunctionPlace".
 */
export interface FunctionPlace {
  line: number;
  name: string;
  /**
   * From the top of the repository.
   */
  path: string;
}
/**
 * This interface was referenced by `Outputs`'s JSON-Schema
 * via the `definition` "Cleaned".
 */
export interface Cleaned {
  /**
   * How many results and copies that `check` had kept were removed.
   */
  cached: number;
  kept: CleanedRun[];
  removed: CleanedRun[];
}
/**
 * This interface was referenced by `Outputs`'s JSON-Schema
 * via the `definition` "CleanedRun".
 */
export interface CleanedRun {
  /**
   * The commits that only its worktree reaches.
   */
  commits: string[];
  /**
   * The files that exist only in the run or its worktree.
   */
  paths: string[];
  /**
   * Why it was kept.
   */
  reason: string | null;
  /**
   * The folder with the files that may be somebody's only copy.
   */
  rescued: string | null;
  run_id: string;
  session: string;
}
/**
 * This interface was referenced by `Outputs`'s JSON-Schema
 * via the `definition` "Completions".
 */
export interface Completions {
  script: string;
  shell: string;
}
/**
 * This interface was referenced by `Outputs`'s JSON-Schema
 * via the `definition` "ControllerStatus".
 */
export interface ControllerStatus {
  created_at: string | null;
  last_started_at: string | null;
  pane: ControllerPane | null;
  paths: ControllerPaths;
  pi_session_id: string;
  running: boolean;
  session: string;
  state_retained: boolean;
  /**
   * Only from `stop`.
   */
  stopped?: boolean;
  tmux_session_exists: boolean;
  window: string;
}
/**
 * This interface was referenced by `Outputs`'s JSON-Schema
 * via the `definition` "ControllerPane".
 */
export interface ControllerPane {
  command: string;
  dead: boolean;
  id: string;
  pid: number;
  title: string;
}
/**
 * This interface was referenced by `Outputs`'s JSON-Schema
 * via the `definition` "ControllerPaths".
 */
export interface ControllerPaths {
  root: string;
  session_dir: string;
  workspace: string;
}
/**
 * This interface was referenced by `Outputs`'s JSON-Schema
 * via the `definition` "Patch".
 */
export interface Patch {
  base: string;
  patch: string;
  run_id: string;
  session: string;
  /**
   * With --stat.
   */
  stat: string | null;
  tree: string;
}
/**
 * This interface was referenced by `Outputs`'s JSON-Schema
 * via the `definition` "Diagnosis".
 */
export interface Diagnosis {
  budget_policy: BudgetFile;
  /**
   * The programs that a run starts.
   */
  commands: DoctorFinding[];
  /**
   * Every finding, with those on the programs first.
   */
  findings: DoctorFinding[];
  model_checks: ModelCheck[];
  model_policy: ModelPolicy;
  paths: DoctorPaths;
  protection: Protection;
  /**
   * Whether a run would start, and could pass its checks.
   */
  ready: boolean;
  tmux: TmuxSettings;
}
/**
 * This interface was referenced by `Outputs`'s JSON-Schema
 * via the `definition` "BudgetFile".
 */
export interface BudgetFile {
  config_path: string;
  configured: boolean;
  effective: BudgetPolicy | null;
}
/**
 * One thing that `doctor` looked at.
 *
 * This interface was referenced by `Outputs`'s JSON-Schema
 * via the `definition` "DoctorFinding".
 */
export interface DoctorFinding {
  detail: string;
  hint: string | null;
  name: string;
  path: string | null;
  status: DoctorStatus;
  version: string | null;
}
/**
 * This interface was referenced by `Outputs`'s JSON-Schema
 * via the `definition` "ModelCheck".
 */
export interface ModelCheck {
  available: boolean;
  detail: string;
  /**
   * Whether the role is on the project's team.
   */
  enabled: boolean;
  model: string;
  provider: string;
  role: RoleId;
}
/**
 * This interface was referenced by `Outputs`'s JSON-Schema
 * via the `definition` "ModelPolicy".
 */
export interface ModelPolicy {
  config_path: string;
  configured: boolean;
  execution_profile: ExecutionProfile | null;
  project_config: ProjectConfig | null;
}
/**
 * This interface was referenced by `Outputs`'s JSON-Schema
 * via the `definition` "DoctorPaths".
 */
export interface DoctorPaths {
  budget_config: string;
  model_config: string;
  project: string;
  state_root: string;
}
/**
 * This interface was referenced by `Outputs`'s JSON-Schema
 * via the `definition` "TmuxSettings".
 */
export interface TmuxSettings {
  extended_keys: string;
  extended_keys_format: string;
  server_running: boolean;
  version: string;
}
/**
 * What every answer about one run begins with.
 *
 * This interface was referenced by `Outputs`'s JSON-Schema
 * via the `definition` "Events".
 */
export interface Events {
  cursor: PageCursor;
  events: RunEvent[];
  paths: RunFolder;
  /**
   * The process behind `role`.
   */
  registry: WorkerRegistry | null;
  role: RoleId | null;
  run_id: string;
  session: string;
}
/**
 * The sequence numbers of the stored events.
 *
 * This interface was referenced by `Outputs`'s JSON-Schema
 * via the `definition` "PageCursor".
 */
export interface PageCursor {
  after: number;
  earliest_retained: number | null;
  /**
   * Events between `after` and this page are no longer stored.
   */
  gap: boolean;
  latest: number;
  /**
   * Where the next page begins.
   */
  next: number;
  /**
   * More follow.
   */
  truncated: boolean;
}
/**
 * This interface was referenced by `Outputs`'s JSON-Schema
 * via the `definition` "RunEvent".
 */
export interface RunEvent {
  assignment_id: string | null;
  /**
   * When it happened, in milliseconds since 1970.
   */
  at?: number | null;
  /**
   * The action of the operator's command that caused it.
   */
  command: string | null;
  command_id: string | null;
  delivery: string | null;
  delivery_id: string | null;
  event: string;
  generation: number | null;
  role: string | null;
  round: number | null;
  sequence: number;
  status: string | null;
  /**
   * RFC 3339.
   */
  timestamp: string;
  worker_id: string | null;
}
/**
 * This interface was referenced by `Outputs`'s JSON-Schema
 * via the `definition` "RunFolder".
 */
export interface RunFolder {
  /**
   * The run's folder.
   */
  coordination: string;
}
/**
 * What is known of the process behind a role.
 *
 * This interface was referenced by `Outputs`'s JSON-Schema
 * via the `definition` "WorkerRegistry".
 */
export interface WorkerRegistry {
  active_command_ids: string[];
  active_commands_truncated: boolean;
  command_count: number;
  command_status_counts: {
    [k: string]: number;
  };
  generation: number;
  last_event_sequence: number;
  last_outcome: string | null;
  pid: number | null;
  /**
   * Pi's id for the role's latest conversation.
   */
  session_id: string | null;
  status: string;
  updated_at: string;
  /**
   * A role keeps this id through all its generations.
   */
  worker_id: string;
}
/**
 * This interface was referenced by `Outputs`'s JSON-Schema
 * via the `definition` "Initialised".
 */
export interface Initialised {
  approved: boolean;
  checks: string[];
  hooks: boolean;
  /**
   * What was proposed, or may be a check of the project's CI, and was not written.
   */
  left_out: LeftOut[];
  path: string;
  setup: string | null;
  stop_hooks: StopHook[];
  /**
   * Each check of a new file, as it fared once.
   */
  tried: Tried[];
  /**
   * False if the file was there, and has only been approved.
   */
  written: boolean;
}
/**
 * This interface was referenced by `Outputs`'s JSON-Schema
 * via the `definition` "LeftOut".
 */
export interface LeftOut {
  command: string;
  why: string;
}
/**
 * This interface was referenced by `Outputs`'s JSON-Schema
 * via the `definition` "StopHook".
 */
export interface StopHook {
  agent: Agent;
  /**
   * The agent's settings.
   */
  path: string;
  timeout_seconds: number;
}
/**
 * This interface was referenced by `Outputs`'s JSON-Schema
 * via the `definition` "Tried".
 */
export interface Tried {
  command: string;
  /**
   * Null if no runner was heard.
   */
  counts: Counts | null;
  /**
   * Null if it ran out of time.
   */
  exit: number | null;
  /**
   * Null if it did not come to run in a trial copy.
   */
  in_copy: CheckOutcome | null;
  passed: boolean;
}
/**
 * This interface was referenced by `Outputs`'s JSON-Schema
 * via the `definition` "Landed".
 */
export interface Landed {
  /**
   * Null where `HEAD` is detached.
   */
  branch: string | null;
  /**
   * The commit's tree is not the approved one, and the checks passed on it too.
   */
  checked_again: boolean;
  checkout: string;
  commit: string;
  /**
   * The branch had the change already.
   */
  duplicate: boolean;
  files: ChangedFile[];
  hooks_run: string[];
  /**
   * The commit hooks that `git commit` would have run.
   */
  hooks_skipped: string[];
  landed: boolean;
  /**
   * The run worked in this checkout and the commit went to another branch, so the files still hold the change.
   */
  left_in_files: boolean;
  /**
   * Null without `--pr`.
   */
  pull_request: PullRequest | null;
  run_id: string;
  session: string;
  /**
   * The approved tree.
   */
  tree: string;
  /**
   * Those that hold edits of the user's, made while no tool call ran.
   */
  users_files: string[];
}
/**
 * This interface was referenced by `Outputs`'s JSON-Schema
 * via the `definition` "ChangedFile".
 */
export interface ChangedFile {
  /**
   * From the top of the checkout.
   */
  path: string;
  /**
   * `A`, `M` or `D`, as in git.
   */
  status: string;
}
/**
 * This interface was referenced by `Outputs`'s JSON-Schema
 * via the `definition` "RunList".
 */
export interface RunList {
  /**
   * The finished ones.
   */
  retained: ListEntry[];
  retained_not_shown: number;
  /**
   * The runs that are live, or wait to be resumed.
   */
  sessions: ListEntry[];
  /**
   * With --since: by every project's runs, cleaned ones too, and by standing agents.
   */
  spent: Spending | null;
  total_sessions: number;
  truncated: boolean;
}
/**
 * One entry of `list`.
 *
 * This interface was referenced by `Outputs`'s JSON-Schema
 * via the `definition` "RunSummary".
 */
export interface RunSummary {
  approval: ApprovalState | null;
  /**
   * RFC 3339.
   */
  created_at: string;
  dashboard: Dashboard;
  execution_profile: ExecutionProfile;
  headless: boolean;
  /**
   * It names the run in any command.
   */
  id: string;
  orchestration_config: ConfigFile;
  paths: RunPaths;
  project: string;
  project_config: ProjectConfig;
  roles: RunRole[];
  run_id: string;
  /**
   * Whether its supervisor is running.
   */
  running: boolean;
  session: string;
  /**
   * Of its task.
   */
  title: string;
  transport: Transport;
  valid: true;
}
/**
 * This interface was referenced by `Outputs`'s JSON-Schema
 * via the `definition` "Dashboard".
 */
export interface Dashboard {
  available: boolean;
  roles: RoleCount;
  usage: UsageFigures;
  workflow: Workflow;
}
/**
 * This interface was referenced by `Outputs`'s JSON-Schema
 * via the `definition` "RoleCount".
 */
export interface RoleCount {
  connected: number;
  total: number;
}
/**
 * A member of a team.
 *
 * This interface was referenced by `Outputs`'s JSON-Schema
 * via the `definition` "RunRole".
 */
export interface RunRole {
  activation_source?: string;
  activation_state?: string;
  model: string;
  name: RoleId;
  pane_id: string | null;
  /**
   * Empty, like `model`, where Pi is left to pick.
   */
  provider: string;
  resource_verification?: string;
  selection_source?: string | null;
  specialist_contract?: string;
  thinking: string;
  thinking_source?: string | null;
  tool_policy: string;
  transport: Transport;
}
/**
 * What the configuration chose.
 *
 * This interface was referenced by `Outputs`'s JSON-Schema
 * via the `definition` "Settings".
 */
export interface Settings {
  execution_profile: ExecutionProfile;
  orchestration_config: ConfigFile;
  project_config: ProjectConfig;
}
/**
 * As its manifest has them.
 *
 * This interface was referenced by `Outputs`'s JSON-Schema
 * via the `definition` "PredecessorSettings".
 */
export interface PredecessorSettings {
  execution_profile: {
    [k: string]: unknown;
  };
  orchestration_config: {
    [k: string]: unknown;
  };
  predecessor: true;
  project_config: {
    [k: string]: unknown;
  };
}
/**
 * This interface was referenced by `Outputs`'s JSON-Schema
 * via the `definition` "PredecessorDashboard".
 */
export interface PredecessorDashboard {
  available: boolean;
  roles: RoleCount;
  usage: TotalUsage | null;
  workflow: PredecessorWorkflow | null;
}
/**
 * The command that moves a run on, if one does.
 *
 * This interface was referenced by `Outputs`'s JSON-Schema
 * via the `definition` "PredecessorWorkflow".
 */
export interface PredecessorWorkflow {
  continuation: Continuation;
  forced_specialists: RoleId[];
  implementation_flow: Flow;
  /**
   * For a person to type.
   */
  next: string | null;
  /**
   * The next command in parts, for a program.
   */
  next_command: Next | null;
  reason: Reason | null;
  /**
   * What was stored, where `state` is `interrupted` because nothing runs.
   */
  recorded_state?: string | null;
  round: number | null;
  state: string | null;
  updated_at: string | null;
  worker_context_policy: ContextPolicy;
}
/**
 * This interface was referenced by `Outputs`'s JSON-Schema
 * via the `definition` "UnreadableRun".
 */
export interface UnreadableRun {
  error: Error;
  paths: RunFolder;
  run_id: string;
  session: string;
  valid: false;
}
/**
 * This interface was referenced by `Outputs`'s JSON-Schema
 * via the `definition` "Logs".
 */
export interface Logs {
  /**
   * The last 2,000.
   */
  lines: LogLine[];
  /**
   * How many came before those.
   */
  omitted: number;
  run_id: string;
  session: string;
}
/**
 * This interface was referenced by `Outputs`'s JSON-Schema
 * via the `definition` "LogLine".
 */
export interface LogLine {
  at: string;
  role: RoleId;
  /**
   * It begins with `<` for what the role was told, `|` for its words, `>` for a tool call and `!` for a failure.
   */
  text: string;
}
/**
 * This interface was referenced by `Outputs`'s JSON-Schema
 * via the `definition` "Models".
 */
export interface Models {
  /**
   * What Pi's settings choose.
   */
  default: Model | null;
  models: ListedModel[];
}
/**
 * A model by its exact ids.
 *
 * This interface was referenced by `Outputs`'s JSON-Schema
 * via the `definition` "Model".
 */
export interface Model {
  model: string;
  provider: string;
}
/**
 * One row of `pi --list-models`.
 *
 * This interface was referenced by `Outputs`'s JSON-Schema
 * via the `definition` "ListedModel".
 */
export interface ListedModel {
  context: string;
  model: string;
  provider: string;
  thinking: boolean;
}
/**
 * This interface was referenced by `Outputs`'s JSON-Schema
 * via the `definition` "RunReport".
 */
export interface RunReport {
  /**
   * The specialists' critical findings on the approved round.
   */
  approved_over: string[];
  /**
   * The closing screen, for a narrow dialog.
   */
  closing: string;
  concerns: FullConcern[];
  evidence: EvidenceState;
  markdown: string;
  reports: RoleReport[];
  run_id: string;
  session: string;
  task: string;
  usage: TotalUsage;
  /**
   * The question, last words or error that the run waits on.
   */
  waiting_on: string | null;
  workflow: Workflow;
}
/**
 * This interface was referenced by `Outputs`'s JSON-Schema
 * via the `definition` "RoleReport".
 */
export interface RoleReport {
  assignment: Id;
  digest: Digest;
  finding_ids: string[];
  kind: Kind;
  model: Model | null;
  /**
   * As the role gave it to `orchestrator_report`.
   */
  report: {
    [k: string]: unknown;
  };
  role: RoleId;
  round: number;
  /**
   * The tree that a reviewer or specialist looked at.
   */
  tree: string | null;
  usage: UsageFigures;
  verdict: Verdict | null;
}
/**
 * This interface was referenced by `Outputs`'s JSON-Schema
 * via the `definition` "Briefing".
 */
export interface Briefing {
  /**
   * The closing screen, for a narrow dialog.
   */
  closing: string;
  markdown: string;
  /**
   * What was left out for size.
   */
  omitted: string[];
  /**
   * The outcome that it describes.
   */
  outcome_id: Digest | null;
  run_id: string;
  session: string;
}
/**
 * This interface was referenced by `Outputs`'s JSON-Schema
 * via the `definition` "SarifLog".
 */
export interface SarifLog {
  $schema: string;
  /**
   * One, in SARIF's own form.
   */
  runs: {
    [k: string]: unknown;
  }[];
  version: string;
}
/**
 * What every accepted command answers.
 *
 * This interface was referenced by `Outputs`'s JSON-Schema
 * via the `definition` "Restarted".
 */
export interface Restarted {
  acknowledged: boolean;
  command_id: Id;
  command_status: string;
  /**
   * It was accepted before under this id, and was not repeated.
   */
  duplicate: boolean;
  restarted: boolean;
  role: RunRole;
  run_id: string;
  session: string;
}
/**
 * What `status` and `list` both say of a run.
 *
 * This interface was referenced by `Outputs`'s JSON-Schema
 * via the `definition` "Reviewed".
 */
export interface Reviewed {
  approval: ApprovalState | null;
  broker: Broker;
  change: ChosenChange;
  /**
   * On the latest candidate.
   */
  checks: CheckOutcome[];
  concerns: ConcernState[];
  confinement: Confinement;
  /**
   * RFC 3339.
   */
  created_at: string;
  evidence: EvidenceState;
  execution_profile: ExecutionProfile;
  /**
   * @maxItems 0
   */
  files: [];
  findings: OpenFinding[];
  headless: boolean;
  limits: Limits;
  orchestration_config: ConfigFile;
  panes: Pane[];
  paths: RunPaths;
  project: string;
  project_config: ProjectConfig;
  protection: Protection;
  reproductions: ReproducerState[];
  roles: RoleWithState[];
  run_id: string;
  /**
   * Whether its supervisor is running.
   */
  running: boolean;
  session: string;
  transport: Transport;
  truncated: Truncation;
  workspace: RunWorkspace;
}
/**
 * This interface was referenced by `Outputs`'s JSON-Schema
 * via the `definition` "OpenFinding".
 */
export interface OpenFinding {
  /**
   * What would settle it.
   */
  acceptance: string | null;
  /**
   * Only the reviewer's have one.
   */
  id: string | null;
  line: number | null;
  /**
   * As the role wrote it, which is meant to be from the project's folder.
   */
  path: string | null;
  /**
   * A command that the reviewer says will exit 0 once the defect is gone.
   */
  reproduce: string | null;
  role: RoleId;
  severity: Severity;
  summary: string;
}
/**
 * A run's plan.
 *
 * This interface was referenced by `Outputs`'s JSON-Schema
 * via the `definition` "Started".
 */
export interface Started {
  allow_known_failures: boolean;
  approve_plan: boolean;
  backup_model: string | null;
  budget_policy: BudgetPolicy;
  /**
   * For a review: a sentence on what it looks at.
   */
  change_summary?: string | null;
  check_seconds: number;
  checks: string[];
  confine: boolean;
  confinement: Confinement;
  context_capsule: ContextCapsuleSize;
  continuation_policy: RepairPolicy;
  coordination_protocol: CoordinationProtocol;
  custom_role_selection?: CustomRoleSelection | null;
  dry_run: boolean;
  execution_profile: ExecutionProfile;
  experiment_seconds: number | null;
  experiments: boolean;
  forced_specialists: RoleId[];
  headless: boolean;
  hooks: boolean;
  implementation_flow: Flow;
  issue?: Issue | null;
  junit: string | null;
  limits: Ceilings;
  monitor: Monitor;
  notify: string | null;
  orchestration_config: ConfigFile;
  pass_env: string[];
  paths: PreviewPaths;
  project: string;
  project_config: ProjectConfig;
  protection: Protection;
  roles: PlannedRole[];
  run_id: string;
  session: SessionName;
  setup: string | null;
  signoff: boolean;
  silence_seconds: number;
  sources: Origins;
  state_retained_on_stop: boolean;
  strict: boolean;
  /**
   * Lines that fit a small dialog.
   */
  summary: string[];
  test_paths: string[];
  transport: Transport;
  trust: Trust;
  wait_for_limits_seconds: number | null;
  /**
   * Each warning with its code.
   */
  warning_details: Warning[];
  warnings: string[];
  worker_context_policy: ContextPolicy;
  worker_resources: WorkerResources;
  workspace: RunWorkspace;
  workspace_capsule: WorkspaceCapsuleSize;
  worktree: boolean;
  writable: string[];
}
/**
 * This interface was referenced by `Outputs`'s JSON-Schema
 * via the `definition` "PinnedRole".
 */
export interface PinnedRole {
  /**
   * Whether anything was pinned anew.
   */
  changed: boolean;
  /**
   * The prompt's front matter.
   */
  ignored_fields: string[];
  registry_path: string;
  role: CustomRole;
}
/**
 * A read-only specialist of the user's.
 *
 * This interface was referenced by `Outputs`'s JSON-Schema
 * via the `definition` "CustomRole".
 */
export interface CustomRole {
  contract: Contract;
  id: RoleId;
  prompt: Resource;
  skills: Resource[];
}
/**
 * A reviewed Markdown file, pinned by its digest.
 *
 * This interface was referenced by `Outputs`'s JSON-Schema
 * via the `definition` "Resource".
 */
export interface Resource {
  path: string;
  sha256: Digest;
}
/**
 * This interface was referenced by `Outputs`'s JSON-Schema
 * via the `definition` "RoleList".
 */
export interface RoleList {
  registry_path: string;
  roles: CheckedRole[];
}
/**
 * This interface was referenced by `Outputs`'s JSON-Schema
 * via the `definition` "CheckedRole".
 */
export interface CheckedRole {
  contract: Contract;
  id: RoleId;
  problem: RoleProblem | null;
  prompt: Resource;
  skills: Resource[];
  /**
   * `valid`, `changed` or `unusable`.
   */
  state: string;
}
/**
 * This interface was referenced by `Outputs`'s JSON-Schema
 * via the `definition` "RoleProblem".
 */
export interface RoleProblem {
  code: string;
  hint: string;
  message: string;
}
/**
 * This interface was referenced by `Outputs`'s JSON-Schema
 * via the `definition` "RegisteredRole".
 */
export interface RegisteredRole {
  registry_path: string;
  role: CustomRole;
}
/**
 * This interface was referenced by `Outputs`'s JSON-Schema
 * via the `definition` "RoleRegistry".
 */
export interface RoleRegistry {
  configured: boolean;
  launch_supported: boolean;
  registry_path: string;
  roles: CustomRole[];
  version: number;
}
/**
 * What `status` and `list` both say of a run.
 *
 * This interface was referenced by `Outputs`'s JSON-Schema
 * via the `definition` "RunStatus".
 */
export interface RunStatus {
  approval: ApprovalState | null;
  broker: Broker;
  /**
   * On the latest candidate.
   */
  checks: CheckOutcome[];
  concerns: ConcernState[];
  confinement: Confinement;
  /**
   * RFC 3339.
   */
  created_at: string;
  evidence: EvidenceState;
  execution_profile: ExecutionProfile;
  /**
   * @maxItems 0
   */
  files: [];
  headless: boolean;
  limits: Limits;
  orchestration_config: ConfigFile;
  panes: Pane[];
  paths: RunPaths;
  project: string;
  project_config: ProjectConfig;
  protection: Protection;
  reproductions: ReproducerState[];
  roles: RoleWithState[];
  run_id: string;
  /**
   * Whether its supervisor is running.
   */
  running: boolean;
  session: string;
  transport: Transport;
  truncated: Truncation;
  workspace: RunWorkspace;
}
/**
 * What every accepted command answers.
 *
 * This interface was referenced by `Outputs`'s JSON-Schema
 * via the `definition` "Answered".
 */
export interface Answered {
  acknowledged: boolean;
  answer: string;
  command_id: Id;
  command_status: string;
  /**
   * It was accepted before under this id, and was not repeated.
   */
  duplicate: boolean;
  role: RoleId;
  run_id: string;
  session: string;
}
/**
 * What every accepted command answers.
 *
 * This interface was referenced by `Outputs`'s JSON-Schema
 * via the `definition` "Sent".
 */
export interface Sent {
  acknowledged: boolean;
  command_id: Id;
  command_status: string;
  delivery: Delivery;
  /**
   * It was accepted before under this id, and was not repeated.
   */
  duplicate: boolean;
  event_sequence: null;
  /**
   * For a person to type.
   */
  next: string | null;
  /**
   * The next command in parts, for a program.
   */
  next_command: Next | null;
  role: RoleId;
  run_id: string;
  sent: boolean;
  session: string;
  transport: Transport;
}
/**
 * As its manifest has them.
 *
 * This interface was referenced by `Outputs`'s JSON-Schema
 * via the `definition` "PredecessorStatus".
 */
export interface PredecessorStatus {
  approval: null;
  /**
   * Null before manifest 3, which had no broker.
   */
  broker: PredecessorBroker | null;
  /**
   * RFC 3339.
   */
  created_at: string;
  execution_profile: {
    [k: string]: unknown;
  };
  /**
   * @maxItems 0
   */
  files: [];
  manifest_version: number;
  orchestration_config: {
    [k: string]: unknown;
  };
  /**
   * @maxItems 0
   */
  panes: [];
  paths: RunPaths;
  predecessor: true;
  project: string;
  project_config: {
    [k: string]: unknown;
  };
  roles: RoleWithState[];
  run_id: string;
  running: boolean;
  session: string;
  transport: Transport;
  truncated: Truncation;
}
/**
 * All of `broker` but its workflow.
 *
 * This interface was referenced by `Outputs`'s JSON-Schema
 * via the `definition` "PredecessorBroker".
 */
export interface PredecessorBroker {
  event_cursor: EventRange;
  guardrails: Guardrails;
  roles: RoleState[];
  specialist_activations: SpecialistActivation[];
  usage: TotalUsage;
  workflow: PredecessorWorkflow;
}
/**
 * This interface was referenced by `Outputs`'s JSON-Schema
 * via the `definition` "Stopped".
 */
export interface Stopped {
  paths: RunFolder;
  registry_finalization: Finalization;
  run_id: string;
  session: string;
  state_retained: boolean;
  stopped: boolean;
}
/**
 * This interface was referenced by `Outputs`'s JSON-Schema
 * via the `definition` "Finalization".
 */
export interface Finalization {
  /**
   * @maxItems 0
   */
  failed_roles: [];
}
/**
 * This interface was referenced by `Outputs`'s JSON-Schema
 * via the `definition` "Capabilities".
 */
export interface Capabilities {
  api_version: string;
  control_commands: ControlCommands;
  control_semantics: ControlSemantics;
  coordination_protocol: ProtocolCapability;
  envelope_schema_version: string;
  event_cursor: CursorCapability;
  execution_profiles: ProfileCapability;
  host_adapter: HostCapability;
  limits: ApiLimits;
  metadata_only: boolean;
  project_configuration: ProjectCapability;
  read_operations: string[];
  state_plane: string;
  usage_accounting: UsageAccounting;
  worker_transport: string;
}
/**
 * This interface was referenced by `Outputs`'s JSON-Schema
 * via the `definition` "ControlCommands".
 */
export interface ControlCommands {
  abort: AbortCapability;
  continue: ContinueCapability;
  send: SendCapability;
}
/**
 * This interface was referenced by `Outputs`'s JSON-Schema
 * via the `definition` "AbortCapability".
 */
export interface AbortCapability {
  command: string;
  exact_run_option: string;
}
/**
 * This interface was referenced by `Outputs`'s JSON-Schema
 * via the `definition` "ContinueCapability".
 */
export interface ContinueCapability {
  command: string;
  confirmation: string;
  idempotency_key: string;
  scope: string;
}
/**
 * This interface was referenced by `Outputs`'s JSON-Schema
 * via the `definition` "SendCapability".
 */
export interface SendCapability {
  command: string;
  deliveries: string[];
  exact_run_option: string;
}
/**
 * This interface was referenced by `Outputs`'s JSON-Schema
 * via the `definition` "ControlSemantics".
 */
export interface ControlSemantics {
  acknowledgement: string;
  completion_observed_via: string[];
  crash_ambiguity: string;
  exactly_once: boolean;
}
/**
 * This interface was referenced by `Outputs`'s JSON-Schema
 * via the `definition` "ProtocolCapability".
 */
export interface ProtocolCapability {
  name: string;
  payload_files: boolean;
  polling: boolean;
  transport: string;
}
/**
 * This interface was referenced by `Outputs`'s JSON-Schema
 * via the `definition` "CursorCapability".
 */
export interface CursorCapability {
  argument: string;
  initial: number;
  retention_gap_reported: boolean;
  scope: string;
}
/**
 * This interface was referenced by `Outputs`'s JSON-Schema
 * via the `definition` "ProfileCapability".
 */
export interface ProfileCapability {
  legacy: string;
  manifest_metadata_since: number;
  provider_usage_and_quality_evidence: string;
}
/**
 * This interface was referenced by `Outputs`'s JSON-Schema
 * via the `definition` "HostCapability".
 */
export interface HostCapability {
  attachment: string;
  name: string;
  runtime_observed_by_read_api: boolean;
}
/**
 * This interface was referenced by `Outputs`'s JSON-Schema
 * via the `definition` "ApiLimits".
 */
export interface ApiLimits {
  commands_per_role: number;
  events_per_role: number;
  messages_per_run: number;
  page_items: number;
  state_scan_entries: number;
}
/**
 * This interface was referenced by `Outputs`'s JSON-Schema
 * via the `definition` "ProjectCapability".
 */
export interface ProjectCapability {
  legacy: string;
  manifest_metadata_since: number;
  matching: string;
}
/**
 * This interface was referenced by `Outputs`'s JSON-Schema
 * via the `definition` "UsageAccounting".
 */
export interface UsageAccounting {
  assignment_result_immutable: boolean;
  bounded_assignment_usage_page: boolean;
  budget_routing_gates: boolean;
  cumulative_role_usage: boolean;
  guardrail_metadata: boolean;
  guardrail_mode: string;
  in_assignment_guardrails: boolean;
  latest_assignment_usage: boolean;
  legacy_assignment_usage: string;
  provider_reported_only: boolean;
}
/**
 * What every answer about one run begins with.
 *
 * This interface was referenced by `Outputs`'s JSON-Schema
 * via the `definition` "CommandLookup".
 */
export interface CommandLookup {
  api_version: string;
  command: FoundCommand;
  paths: RunFolder;
  role: RoleId;
  run_id: string;
  session: string;
}
/**
 * An operator's command.
 *
 * This interface was referenced by `Outputs`'s JSON-Schema
 * via the `definition` "FoundCommand".
 */
export interface FoundCommand {
  action: string | null;
  delivery: string | null;
  id: string;
  received_at: string | null;
  role: string;
  status: string;
  terminal: boolean;
  updated_at: string | null;
  [k: string]: unknown;
}
/**
 * What every answer about one run begins with.
 *
 * This interface was referenced by `Outputs`'s JSON-Schema
 * via the `definition` "EventsByRole".
 */
export interface EventsByRole {
  api_version: string;
  paths: RunFolder;
  roles: RoleEvents[];
  run_id: string;
  session: string;
}
/**
 * This interface was referenced by `Outputs`'s JSON-Schema
 * via the `definition` "RoleEvents".
 */
export interface RoleEvents {
  cursor: PageCursor;
  events: RunEvent[];
  /**
   * Only with the journal of one of the predecessor's RPC workers.
   */
  registry?: WorkerRegistry | null;
  role: RoleId;
  runtime: Runtime;
  worker: null;
}
/**
 * This interface was referenced by `Outputs`'s JSON-Schema
 * via the `definition` "Runtime".
 */
export interface Runtime {
  liveness: string;
  source: string;
}
/**
 * This interface was referenced by `Outputs`'s JSON-Schema
 * via the `definition` "SessionRuns".
 */
export interface SessionRuns {
  api_version: string;
  issues: RunIssue[];
  runs: ListedRun[];
  session: string;
  truncated: boolean;
}
/**
 * A run that cannot be read.
 *
 * This interface was referenced by `Outputs`'s JSON-Schema
 * via the `definition` "RunIssue".
 */
export interface RunIssue {
  code: string;
  message: string;
  run_id: string;
  session: string;
}
/**
 * This interface was referenced by `Outputs`'s JSON-Schema
 * via the `definition` "SessionList".
 */
export interface SessionList {
  api_version: string;
  issues: RunIssue[];
  sessions: LatestRun[];
  truncated: boolean;
}
/**
 * This interface was referenced by `Outputs`'s JSON-Schema
 * via the `definition` "HostAdapter".
 */
export interface HostAdapter {
  name: string;
  runtime_status: string;
}
/**
 * A member of a team.
 *
 * This interface was referenced by `Outputs`'s JSON-Schema
 * via the `definition` "RoleSnapshot".
 */
export interface RoleSnapshot {
  activation_source?: string;
  activation_state?: string;
  event_cursor: EventRange | null;
  model: string;
  name: RoleId;
  pane_id: string | null;
  /**
   * Empty, like `model`, where Pi is left to pick.
   */
  provider: string;
  resource_verification?: string;
  runtime: RoleRuntime;
  selection_source?: string | null;
  specialist_contract?: string;
  thinking: string;
  thinking_source?: string | null;
  tool_policy: string;
  transport: Transport;
  worker: null;
}
/**
 * This interface was referenced by `Outputs`'s JSON-Schema
 * via the `definition` "RoleRuntime".
 */
export interface RoleRuntime {
  liveness: string;
  source: string;
  state: RoleState | null;
}
/**
 * What every answer about one run begins with.
 *
 * This interface was referenced by `Outputs`'s JSON-Schema
 * via the `definition` "UsagePage".
 */
export interface UsagePage {
  api_version: string;
  assignment_count: number;
  assignment_usage_unavailable: number;
  availability: string;
  available: boolean;
  cumulative: Spending2 | null;
  limit: number;
  paths: RunFolder;
  roles: RoleUsage[];
  run_id: string;
  semantics: UsageSemantics;
  session: string;
  truncated: boolean;
}
/**
 * What providers reported. Nothing is estimated.
 *
 * This interface was referenced by `Outputs`'s JSON-Schema
 * via the `definition` "Spending2".
 */
export interface Spending2 {
  actual_provider_usage_only: boolean;
  cache_read_tokens: number;
  cache_write_tokens: number;
  /**
   * In dollars.
   */
  cost_total: number | null;
  input_tokens: number;
  /**
   * The sum of input, output, cache read and cache write tokens.
   */
  operational_tokens: number;
  output_tokens: number;
  provider_calls: number | null;
  /**
   * Part of the output; null until a provider reports it.
   */
  reasoning_tokens: number | null;
}
/**
 * This interface was referenced by `Outputs`'s JSON-Schema
 * via the `definition` "RoleUsage".
 */
export interface RoleUsage {
  assignments: AssignmentUsage[];
  cumulative: RoleSpending;
  role: RoleId;
}
/**
 * What providers reported. Nothing is estimated.
 *
 * This interface was referenced by `Outputs`'s JSON-Schema
 * via the `definition` "RoleSpending".
 */
export interface RoleSpending {
  actual_provider_usage_only: boolean;
  cache_read_tokens: number;
  cache_write_tokens: number;
  context_percent: number | null;
  context_tokens: number | null;
  context_window: number | null;
  /**
   * In dollars.
   */
  cost_total: number | null;
  input_tokens: number;
  /**
   * The sum of input, output, cache read and cache write tokens.
   */
  operational_tokens: number;
  output_tokens: number;
  provider_calls: number | null;
  /**
   * Part of the output; null until a provider reports it.
   */
  reasoning_tokens: number | null;
}
/**
 * This interface was referenced by `Outputs`'s JSON-Schema
 * via the `definition` "UsageSemantics".
 */
export interface UsageSemantics {
  assignment: string;
  cost: string;
  cumulative: string;
  operational_tokens: string;
  payload_bodies_included: boolean;
}
/**
 * The same six fields whether the ledger or `ak` answers.
 *
 * This interface was referenced by `Outputs`'s JSON-Schema
 * via the `definition` "TaskOutput".
 */
export interface TaskOutput {
  claimed_by: string | null;
  id: number;
  lease_expires_at: string | null;
  lease_live: boolean;
  repo: string;
  status: string;
  title: string;
}
/**
 * This interface was referenced by `Outputs`'s JSON-Schema
 * via the `definition` "TaskList".
 */
export interface TaskList {
  tasks: TaskOutput[];
}
/**
 * The same six fields whether the ledger or `ak` answers.
 *
 * This interface was referenced by `Outputs`'s JSON-Schema
 * via the `definition` "TaskDetails".
 */
export interface TaskDetails {
  claimed_by: string | null;
  /**
   * Left out where `ak` keeps the tasks.
   */
  evidence?: TaskEvidence[] | null;
  id: number;
  lease_expires_at: string | null;
  lease_live: boolean;
  repo: string;
  status: string;
  title: string;
}
/**
 * This interface was referenced by `Outputs`'s JSON-Schema
 * via the `definition` "TaskEvidence".
 */
export interface TaskEvidence {
  check_type: string;
  details: unknown;
  id: number;
  recorded_at: string;
  result: string;
}
/**
 * This interface was referenced by `Outputs`'s JSON-Schema
 * via the `definition` "Undone".
 */
export interface Undone {
  checkout: string;
  /**
   * What `undo` did to each.
   */
  files: ChangedFile[];
  /**
   * The side branch that has the change, if it had landed there. Then the run stays approved.
   */
  kept_on: string | null;
  /**
   * What changed under the run and stays: it may be the user's, or there is no copy to put back.
   */
  left: string[];
  /**
   * The commit that the user last had, if a command of the run's moved the branch from there.
   */
  moved_from: string | null;
  /**
   * The folder with what was taken back although anybody may have written it, and with the user's earlier versions.
   */
  rescued: string | null;
  run_id: string;
  session: string;
  undone: boolean;
}
/**
 * This interface was referenced by `Outputs`'s JSON-Schema
 * via the `definition` "Verification".
 */
export interface Verification {
  /**
   * The tree of the files, or of the commit.
   */
  actual?: string;
  changed_paths?: string[];
  receipt?: string;
  run_id: string;
  session: string;
  /**
   * The approved tree.
   */
  tree: string | null;
  verified: boolean;
}
/**
 * The answer to a `--rev` of zeros.
 *
 * This interface was referenced by `Outputs`'s JSON-Schema
 * via the `definition` "Deletion".
 */
export interface Deletion {
  deletion: boolean;
  verified: boolean;
}
/**
 * What `--json` prints.
 *
 * This interface was referenced by `Outputs`'s JSON-Schema
 * via the `definition` "Envelope".
 */
export interface Envelope {
  /**
   * The command's first word.
   */
  command: string;
  /**
   * Null when the command was refused, or failed before it had an answer.
   */
  data: {
    [k: string]: unknown;
  };
  error: EnvelopeError | null;
  schema_version: string;
  success: boolean;
}
/**
 * This interface was referenced by `Outputs`'s JSON-Schema
 * via the `definition` "EnvelopeError".
 */
export interface EnvelopeError {
  code: string;
  /**
   * The next step.
   */
  hint: string;
  /**
   * The cause.
   */
  message: string;
  [k: string]: unknown;
}
