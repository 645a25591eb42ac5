//! Why a run is not simply working. The schemas and typings are made from this list.

use super::FaultKind;

agents_base::named_enum!(Reason {
    Question = "question",
    NoReport = "no_report",
    Aborted = "aborted",
    Looping = "looping",
    Dialog = "dialog",
    RepairRoundLimit = "repair_round_limit",
    NoProgress = "no_progress",
    Plan = "plan",
    Concerns = "concerns",
    ChangesRequested = "changes_requested",
    CheckBroken = "check_broken",
    MaxCalls = "max_calls",
    MaxTokens = "max_tokens",
    MaxCost = "max_cost",
    MaxTime = "max_time",
    HardBudget = "hard_budget",
    ProviderAuth = "provider_auth",
    ProviderRateLimit = "provider_rate_limit",
    ProviderUsageLimit = "provider_usage_limit",
    ProviderUnavailable = "provider_unavailable",
    ProviderRejected = "provider_rejected",
    WorkerStarting = "worker_starting",
    WorkerDisconnected = "worker_disconnected",
    WorkerExited = "worker_exited",
    WorkerUnreachable = "worker_unreachable",
    WorkerRefused = "worker_refused",
    WorkerSilent = "worker_silent",
    PaneClosed = "pane_closed",
    ModelUnavailable = "model_unavailable",
    TreeKeepsChanging = "tree_keeps_changing",
    InspectionFailed = "inspection_failed",
    DeliveryUnconfirmed = "delivery_unconfirmed",
    ChangedSinceApproval = "changed_since_approval",
    Stopped = "stopped",
    Undone = "undone",
    UndoUnfinished = "undo_unfinished",
    NoProcess = "no_process",
    BrokerRestarting = "broker_restarting",
    BrokerUnresponsive = "broker_unresponsive",
    BrokerFailed = "broker_failed",
    DiskFull = "disk_full",
    IoFailed = "io_failed",
    StateDamaged = "state_damaged",
    TextDamaged = "text_damaged",
    FormatUnsupported = "format_unsupported",
    RunBusy = "run_busy",
    RuntimeDirUnsafe = "runtime_dir_unsafe",
});

impl From<FaultKind> for Reason {
    fn from(kind: FaultKind) -> Self {
        match kind {
            FaultKind::Exited => Self::WorkerExited,
            FaultKind::Closed => Self::PaneClosed,
            FaultKind::Refused => Self::WorkerRefused,
            FaultKind::Unreachable => Self::WorkerUnreachable,
            FaultKind::Model => Self::ModelUnavailable,
        }
    }
}
