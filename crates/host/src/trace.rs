//! The trace for bug reports: with `PI_TMUX_AGENTS_TRACE=1`, every process of a run appends to its `trace.log`.
//!
//! Only codes, numbers, digests and paths may be traced. An error's message may quote a task, a check's output or a
//! provider, so an error is traced by its code, the place that made it, and its causes.

use crate::files;
use agents_base::{Error, VERSION};
use std::path::Path;

pub const VARIABLE: &str = "PI_TMUX_AGENTS_TRACE";

/// Sends this process's trace to the run's folder, if it is wanted. Only the first call counts.
pub fn start(run_dir: &Path) {
    if std::env::var_os(VARIABLE).is_none_or(|value| value.is_empty() || value == "0") {
        return;
    }
    let Ok(file) = files::open_private(&run_dir.join("trace.log")) else { return };
    let subscriber = tracing_subscriber::fmt().with_max_level(tracing::Level::DEBUG).with_writer(file).finish();
    if tracing::subscriber::set_global_default(subscriber).is_ok() {
        // The subcommand alone: later arguments may be a task or a message.
        let command = std::env::args_os().skip(1).find(|word| word != "--json");
        let (os, arch) = (std::env::consts::OS, std::env::consts::ARCH);
        tracing::info!(version = VERSION, os, arch, ?command, pid = std::process::id(), "process");
    }
}

pub fn error(what: &str, error: &Error) {
    let place = error.origin.place.map(tracing::field::display);
    tracing::warn!(pid = std::process::id(), code = error.code, place, causes = ?causes(error), "{what}");
}

fn causes(error: &dyn std::error::Error) -> Vec<String> {
    let describe = |cause: &(dyn std::error::Error + 'static)| {
        if let Some(json) = cause.downcast_ref::<serde_json::Error>() {
            // Its message quotes the value that it did not expect.
            return format!("JSON: {:?} at {}:{}", json.classify(), json.line(), json.column());
        }
        cause.downcast_ref::<Error>().map_or_else(|| cause.to_string(), |ours| ours.code.clone())
    };
    std::iter::successors(error.source(), |cause| cause.source()).map(describe).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use agents_base::error::IoContext;

    #[test]
    fn causes_are_kept_and_quote_no_text() {
        let unexpected = serde_json::from_str::<u8>("\"SECRET\"").unwrap_err();
        let inner = Error::refused("inner", "SECRET", "SECRET").caused_by(unexpected);
        assert_eq!(causes(&Error::external("outer", "", "").caused_by(inner)), ["inner", "JSON: Data at 1:8"]);
        let missing = std::fs::read("/nowhere").at("read", "/nowhere".as_ref()).unwrap_err();
        assert_eq!(causes(&missing), ["No such file or directory (os error 2)"]);
        assert_eq!(missing.origin.place.map(|place| place.file()), Some(file!()));
    }
}
