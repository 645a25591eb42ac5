//! Packs the executable's relocations, where this system can load that. Every process reads them all as it starts,
//! and unpacked they are well over a megabyte.

use std::env::var;
use std::path::Path;
use std::process::Command;

const PACK: &str = "-Wl,-z,pack-relative-relocs";

/// A linker may take the flag although the loader is too old for the result, so only running a program tells.
fn loads_when_packed() -> Option<bool> {
    let program = Path::new(&var("OUT_DIR").ok()?).join("packed");
    let source = program.with_extension("rs");
    std::fs::write(&source, "fn main() {}").ok()?;
    let mut rustc = Command::new(var("RUSTC").ok()?);
    rustc.arg(source).arg("-o").arg(&program).arg(format!("-Clink-arg={PACK}"));
    Some(rustc.output().ok()?.status.success() && Command::new(program).output().ok()?.status.success())
}

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    if var("HOST") == var("TARGET") && loads_when_packed() == Some(true) {
        println!("cargo::rustc-link-arg-bins={PACK}");
    }
}
