//! Every bound on a run, in one place.

pub const KIB: usize = 1024;

pub const FRAME_BYTES: usize = 256 * KIB;
pub const TASK_BYTES: usize = 64 * KIB;
/// The room for the commit messages that stand in for a review's intent.
pub const INTENT_BYTES: usize = 16 * KIB;
pub const INTENT_COMMITS: usize = 100;
pub const MESSAGE_BYTES: usize = 64 * KIB;
pub const MESSAGES_PER_RUN: usize = 256;
pub const CONTEXT_CAPSULE_BYTES: usize = 12 * KIB;
pub const ROLE_TASK_BYTES: usize = 16 * KIB;
/// Of events, runs or assignments in one answer.
pub const PAGE_ITEMS: u32 = 100;
pub const CHECKS: usize = 16;
pub const COMMAND_BYTES: usize = 2 * KIB;

pub const CUSTOM_ROLES: usize = 8;
pub const ROLE_ID_CHARS: usize = 32;
pub const SESSION_CHARS: usize = 64;
pub const MODEL_CHARS: usize = 256;

pub const DEFAULT_REPAIR_ROUNDS: u32 = 5;
pub const DEFAULT_CHECK_SECONDS: u64 = 600;
pub const DEFAULT_SILENCE_SECONDS: u64 = 1800;

pub const REPORT_BYTES: usize = 32 * KIB;
/// The room for a patch in one assignment follows the model's window: this if that is not known, and at most the next.
pub const PATCH_BYTES: usize = 24 * KIB;
pub const MOST_PATCH_BYTES: usize = 512 * KIB;
/// Shared by the documents that a task names, and how many are taken.
pub const DOCUMENTS_BYTES: usize = 48 * KIB;
pub const DOCUMENTS: usize = 8;
/// Of a check's output on another tree than the candidate.
pub const EXHIBIT_BYTES: usize = 3 * KIB;
/// The findings' commands that one change keeps.
pub const REPRODUCERS: usize = 12;
pub const DIFFSTAT_BYTES: usize = 4 * KIB;
/// The room for the bare names of the files that the diffstat has no room for.
pub const FILE_NAMES_BYTES: usize = 24 * KIB;
/// Shared by the implementer's earlier reports that the reviewer has not seen.
pub const EARLIER_REPORTS_BYTES: usize = 12 * KIB;
/// Shared by the facts of all concerns in one assignment.
pub const CONCERNS_BYTES: usize = 12 * KIB;
/// Of paths, and of tests, that one line about a concern names.
pub const CONCERN_NAMES: usize = 20;
/// Of paths, and of tests, that a concern's facts hold.
pub const CONCERN_FACTS: usize = 1000;
/// Closed concerns that keep their id and waiver.
pub const CLOSED_CONCERNS: usize = 64;
pub const REASON_BYTES: usize = 2 * KIB;
/// Shared by all specialists' reports in one assignment. The implementer's and reviewer's are never cut.
pub const SPECIALIST_EVIDENCE_BYTES: usize = 22 * KIB;
/// Shared by all failed checks' output in one assignment.
pub const CHECK_OUTPUT_BYTES: usize = 12 * KIB;
/// Of what a parent Pi's model is told at once.
pub const BRIEFING_BYTES: usize = 192 * KIB;
pub const LAST_WORDS_BYTES: usize = 4 * KIB;
/// Checks that still rewrite files on this pass have failed.
pub const CHECK_PASSES: usize = 3;
/// Verdicts that an edit may void in one round before the run asks for a person.
pub const VOIDED_VERDICTS: u32 = 3;

/// An untracked file above this size, or beyond this total, is watched rather than copied.
pub const COPIED_FILE_BYTES: u64 = 16 << 20;
pub const COPIED_TOTAL_BYTES: u64 = 1 << 30;
/// Ignored files that are noted one by one at the start. A folder with more is noted as a whole.
pub const IGNORED_FILES: usize = 20_000;
/// Of the ignored files that a run finds, those that are copied so that `undo` can restore them: each, all, and how many.
pub const KEPT_IGNORED_FILE_BYTES: u64 = 4 << 20;
pub const KEPT_IGNORED_BYTES: u64 = 64 << 20;
pub const KEPT_IGNORED_FILES: usize = 2000;
/// Of the copies of one file's later versions. All files' together stay within [`COPIED_TOTAL_BYTES`].
pub const KEPT_VERSIONS_BYTES: u64 = 32 << 20;
/// Changed files with a filter whose stored form is compared with the disk.
pub const FILTERED_FILES: usize = 200;

/// Between one report, or one operator's command, and the next.
pub const RESPAWNS: u32 = 3;
/// The waits before each further try, once Pi's own retries are used up.
pub const PROVIDER_BACKOFF_MILLIS: [u64; 3] = [10_000, 30_000, 120_000];
/// Between tries while `--wait-for-limits` waits for a limit whose end the provider did not give.
pub const LIMIT_RETRY_MILLIS: u64 = 10 * 60_000;
/// Added to the end that it did give, since its clock is not ours.
pub const LIMIT_MARGIN_MILLIS: u64 = 2_000;
/// The share of a role's context window that the task and the messages may take. Every request holds them whole.
pub const MESSAGES_PERCENT: u64 = 60;
pub const LAUNCH_MILLIS: u64 = 90_000;
/// How long a worker may stay disconnected before it is taken for dead.
pub const AWAY_MILLIS: u64 = 15_000;
/// With custom roles, how long the whole team must stay connected before any work.
pub const STABILITY_MILLIS: u64 = 500;
/// A worker silent for this long is shown as stalled.
pub const STALL_MILLIS: u64 = 60_000;

/// Of cargo's compiled dependencies. With more, a trial copy compiles its own.
pub const COPIED_BUILD_BYTES: u64 = 2 << 30;
/// That a read-only shell is kept from writing to. A change to any other is found afterwards, and undone.
pub const PROTECTED_FILES: usize = 2000;
/// How many names one check keeps of each kind: ran, failed and skipped. Past that, only totals are compared.
pub const TEST_NAMES: usize = 20_000;
pub const TEST_NAME_BYTES: usize = 200;
pub const TEST_PATHS: usize = 32;
/// Of the ignored files that are tried in a copy, to see whether the checks need them: in one folder or of one kind,
/// and in all.
pub const SPARE_KIND_BYTES: u64 = 16 << 20;
pub const SPARE_KIND_FILES: usize = 2000;
pub const SPARE_BYTES: u64 = 64 << 20;
/// An ignored text up to this size may be settings that a person wrote.
pub const SETTINGS_BYTES: usize = 16 << 10;
/// Runs of the checks, to find which of those they need.
pub const SEARCH_RUNS: usize = 10;
/// In each folder above a checkout, the entries that can be reached from a copy.
pub const NEIGHBOURS: usize = 5000;
/// The trees on which the engine may run the checks for one change, a second try included.
pub const EXAMINED_TREES: u64 = 7;
/// What `check` keeps between calls: results, and copies that hold a tree's files and nothing else.
pub const CACHED_SECONDS: u64 = 7 * 24 * 3600;
pub const CACHED_RESULTS: usize = 1000;
pub const CACHED_RESULT_BYTES: u64 = 64 << 20;
pub const CACHED_COPIES: usize = 4;
pub const CACHED_COPY_BYTES: u64 = 256 << 20;
/// A copy with fewer files is soon written again, and so is not kept.
pub const CACHED_COPY_FILES: usize = 1000;
/// How often in a row a stop hook sends an agent back.
pub const SEND_BACKS: u32 = 3;
/// Of an agent's stop event, which may quote its whole last answer.
pub const STOP_EVENT_BYTES: usize = 16 << 20;
/// A larger file is crossed whole.
pub const CROSSED_FILE_BYTES: usize = 2 << 20;
/// A larger file of source is not read for shortcuts, and is named.
pub const READ_FILE_BYTES: usize = 1 << 20;
/// Of a project's tests, and again of its documents, that are searched for the values in new code.
pub const SEARCHED_BYTES: usize = 8 << 20;
pub const DEFAULT_EXPERIMENT_SECONDS: u64 = 60;

/// The size of a task list's file, or of all the files in its folder.
pub const TASK_LIST_BYTES: usize = 4 << 20;
/// Open or done.
pub const BATCH_TASKS: usize = 1000;
/// The room for a task's own text, and for the list's prose that goes with it. Together they stay within [`TASK_BYTES`].
pub const LISTED_TASK_BYTES: usize = 44 * KIB;
pub const LIST_PROSE_BYTES: usize = 16 * KIB;
pub const BATCH_JOBS: u32 = 16;
/// Longer than the five hours after which the usual plans' limits lift.
pub const BATCH_LIMIT_WAIT_SECONDS: u64 = 6 * 3600;
/// Reviewed rounds that one task gets, in one sitting, to fit the branch as others move it.
pub const BATCH_MERGE_REPAIRS: u32 = 3;
/// How much of a heading is read, and how much of all those above a task it is told.
pub const LIST_HEADING_BYTES: usize = KIB;

/// What is quoted of an issue, and of a pull request's feedback in one round.
pub const ISSUE_BYTES: usize = 48 * KIB;
pub const FEEDBACK_BYTES: usize = 48 * KIB;
/// Of one comment, or of one job's log.
pub const QUOTED_COMMENT_BYTES: usize = 8 * KIB;
/// How many commenters the host is asked about. The rest go by what their comments say of them.
pub const COMMENTERS_LOOKED_UP: usize = 100;

pub const SETTINGS_FILE_BYTES: usize = 64 * KIB;
pub const PATH_CHARS: usize = 1024;
pub const PROFILES: usize = 16;
pub const PROFILE_NAME_CHARS: usize = 32;
pub const PROJECTS: usize = 64;
pub const CUSTOM_PROMPT_BYTES: usize = 16 * KIB;
pub const CUSTOM_SKILLS: usize = 4;
pub const CUSTOM_SKILL_BYTES: usize = 32 * KIB;
pub const WORKER_SKILLS: usize = 8;
pub const WORKER_SKILL_BYTES: usize = 256 * KIB;
pub const WRITABLE_PATHS: usize = 32;
pub const PASSED_VARIABLES: usize = 32;
pub const WORKSPACE_CAPSULE_BYTES: usize = 8 * KIB;
/// Of relevant paths, and of instruction files, in a workspace capsule.
pub const CAPSULE_PATHS: usize = 16;
pub const CAPSULE_PATH_BYTES: usize = 256;
pub const INSTRUCTION_FILE_BYTES: usize = 256 * KIB;
pub const MOST_REPAIR_ROUNDS: u64 = 1_000_000;
pub const MOST_COUNT: u64 = 1_000_000_000_000;
pub const MOST_COST: f64 = 1e9;
pub const MOST_SECONDS: u64 = 365 * 24 * 3600;
