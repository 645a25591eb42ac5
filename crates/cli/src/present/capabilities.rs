//! What `supervisor capabilities` answers.

use super::supervisor_api::ApiVersion;
use agents_base::limits::{MESSAGES_PER_RUN, PAGE_ITEMS};
use agents_core::workflow::Delivery;

type Text = &'static str;
type Texts = &'static [&'static str];

/// Events and commands are never dropped, and every run is scanned: this is the most that JSON counts exactly.
const UNBOUNDED: u64 = (1 << 53) - 1;

crate::constant_output! {
    Capabilities {
        #[serde(flatten)]
        version: ApiVersion = Default::default(),
        envelope_schema_version: Text = "1",
        metadata_only: bool = true,
        state_plane: Text = "metadata-only-sqlite",
        worker_transport: Text = "tui-or-rpc-with-shared-bridge",
        read_operations: Texts = &["capabilities", "sessions", "runs", "snapshot", "usage", "events", "command"],
        control_commands: ControlCommands = Default::default(),
        control_semantics: ControlSemantics = Default::default(),
        coordination_protocol: ProtocolCapability = Default::default(),
        event_cursor: CursorCapability = Default::default(),
        execution_profiles: ProfileCapability = Default::default(),
        project_configuration: ProjectCapability = Default::default(),
        host_adapter: HostCapability = Default::default(),
        limits: ApiLimits = Default::default(),
        usage_accounting: UsageAccounting = Default::default(),
    }
    ControlCommands {
        abort: AbortCapability = Default::default(),
        r#continue: ContinueCapability = Default::default(),
        send: SendCapability = Default::default(),
    }
    AbortCapability { command: Text = "abort", exact_run_option: Text = "--run" }
    ContinueCapability {
        command: Text = "continue",
        confirmation: Text = "--yes",
        idempotency_key: Text = "--command-id",
        scope: Text = "one-additional-repair-round",
    }
    SendCapability { command: Text = "send", deliveries: Texts = Delivery::NAMES, exact_run_option: Text = "--run" }
    ControlSemantics {
        acknowledgement: Text = "acceptance-or-queueing",
        completion_observed_via: Texts = &["events", "command"],
        crash_ambiguity: Text = "uncertain",
        exactly_once: bool = false,
    }
    ProtocolCapability {
        name: Text = "broker-v1",
        payload_files: bool = false,
        polling: bool = false,
        transport: Text = "owner-only-unix-socket",
    }
    CursorCapability {
        argument: Text = "--cursor ROLE=SEQUENCE",
        initial: u64 = 0,
        retention_gap_reported: bool = true,
        scope: Text = "role",
    }
    ProfileCapability {
        legacy: Text = "unavailable",
        manifest_metadata_since: u32 = 4,
        provider_usage_and_quality_evidence: Text = "unavailable",
    }
    ProjectCapability {
        legacy: Text = "unavailable",
        manifest_metadata_since: u32 = 5,
        matching: Text = "exact-canonical-directory",
    }
    HostCapability { attachment: Text = "terminal-only", name: Text = "tmux", runtime_observed_by_read_api: bool = false }
    ApiLimits {
        page_items: u32 = PAGE_ITEMS,
        events_per_role: u32 = PAGE_ITEMS,
        messages_per_run: usize = MESSAGES_PER_RUN,
        commands_per_role: u64 = UNBOUNDED,
        state_scan_entries: u64 = UNBOUNDED,
    }
    UsageAccounting {
        assignment_result_immutable: bool = true,
        bounded_assignment_usage_page: bool = true,
        budget_routing_gates: bool = true,
        cumulative_role_usage: bool = true,
        guardrail_metadata: bool = true,
        guardrail_mode: Text = "observational-or-enforced",
        in_assignment_guardrails: bool = true,
        latest_assignment_usage: bool = true,
        legacy_assignment_usage: Text = "unavailable",
        provider_reported_only: bool = true,
    }
}
