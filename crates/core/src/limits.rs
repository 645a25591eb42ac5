//! Every bound on a run, in one place.

pub const KIB: usize = 1024;

pub const FRAME_BYTES: usize = 256 * KIB;
pub const TASK_BYTES: usize = 64 * KIB;
pub const MESSAGE_BYTES: usize = 64 * KIB;
pub const MESSAGES_PER_RUN: usize = 256;
pub const CONTEXT_CAPSULE_BYTES: usize = 12 * KIB;
pub const ROLE_TASK_BYTES: usize = 16 * KIB;
pub const CHECKS: usize = 16;
pub const COMMAND_BYTES: usize = 2 * KIB;

pub const CUSTOM_ROLES: usize = 8;
pub const ROLE_ID_CHARS: usize = 32;
pub const SESSION_CHARS: usize = 64;
pub const MODEL_CHARS: usize = 256;

pub const DEFAULT_REPAIR_ROUNDS: u32 = 5;
pub const DEFAULT_CHECK_SECONDS: u64 = 600;
pub const DEFAULT_SILENCE_SECONDS: u64 = 1800;
